// Command bench measures the topicbridge binary against its last release, RabbitMQ's Shovel, Bento
// and a bare consumer, on a throwaway RabbitMQ, and prints Markdown tables. docs/performance.md
// gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// caseTimeout bounds a case at the default flags, so that a hang costs only that case.
const caseTimeout = 5 * time.Minute

// bench is what all cases share.
type bench struct {
	binary  string
	release string // "" for none
	bento   string // "" for none
	runs    int
	scale   float64

	broker *devbroker.Broker
	dir    string
	vhosts int // how many were created, for naming the next
}

func main() {
	var b bench
	flag.StringVar(&b.binary, "binary", "bin/topicbridge", "the topicbridge to measure")
	flag.StringVar(&b.release, "release", "", "an earlier topicbridge to race in the throughput cases")
	flag.StringVar(&b.bento, "bento", "", "a Bento to race into the sandbox")
	flag.IntVar(&b.runs, "runs", 5, "runs to take the median of")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies backlogs, durations and the large topology")
	only := flag.String("only", "", "comma-separated cases to run, of "+strings.Join(caseNames(), ","))
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, only string) (err error) {
	chosen, err := chooseCases(only)
	if err != nil {
		return err
	}
	if b.runs < 1 || !(b.scale > 0) {
		return errors.New("-runs and -scale must be positive")
	}
	if err := b.findBinaries(); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "topicbridge-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)

	// Private keeps the load away from any broker that the environment names.
	if b.broker, err = devbroker.Start(ctx, devbroker.Options{Private: true, Log: os.Stderr}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.broker.Close()) }()
	if !strings.HasPrefix(b.broker.Version, "4.") {
		return fmt.Errorf("the cases need RabbitMQ 4, not %s", b.broker.Version)
	}

	return b.runCases(ctx, chosen)
}

func (b *bench) findBinaries() error {
	for _, binary := range []string{b.binary, b.release, b.bento} {
		if binary == "" {
			continue
		}
		if _, err := exec.LookPath(binary); err != nil {
			return err
		}
	}
	return nil
}

// runCases shows each row on standard error as it comes, and the tables at the end.
func (b *bench) runCases(ctx context.Context, chosen []benchCase) error {
	var all []row
	var failed []string
	for _, c := range chosen {
		rows, err := b.runCase(ctx, c)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", c.name, err)
			failed = append(failed, c.name)
			continue
		}
		for _, r := range rows {
			fmt.Fprintln(os.Stderr, " ", r)
		}
		all = append(all, rows...)
	}
	fmt.Printf("\nRabbitMQ %s, %d cores, -runs %d, -scale %g. Medians, with the range in brackets.\n",
		b.broker.Version, runtime.NumCPU(), b.runs, b.scale)
	writeTables(os.Stdout, all)
	if len(failed) > 0 {
		return fmt.Errorf("could not measure %s", strings.Join(failed, ", "))
	}
	return nil
}

func (b *bench) runCase(ctx context.Context, c benchCase) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(float64(caseTimeout)*max(1, b.scale)*max(1, float64(b.runs)/5)))
	defer cancel()
	start := time.Now()
	defer func() { fmt.Fprintf(os.Stderr, "%s took %s\n", c.name, time.Since(start).Round(time.Second)) }()
	l := &lab{bench: b}
	defer l.close()
	return c.measure(l, ctx)
}

func (b *bench) scaled(n int) int {
	return max(1, int(float64(n)*b.scale))
}

func chooseCases(only string) ([]benchCase, error) {
	if only == "" {
		return cases, nil
	}
	var chosen []benchCase
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(caseNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("no case %q: there are %s", name, strings.Join(caseNames(), ", "))
		}
		chosen = append(chosen, cases[i])
	}
	return chosen, nil
}
