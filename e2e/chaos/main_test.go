//go:build e2e

package chaos

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

var (
	seedCount   = flag.Int("chaos.seeds", 0, "play this many seeds, in place of the fixed ones")
	firstSeed   = flag.Uint64("chaos.first", 1, "the first of those seeds")
	actionCount = flag.Int("chaos.actions", 20, "actions in each seed")
	parallel    = flag.Int("chaos.parallel", 4, "seeds to play at once")
	binaryPath  = flag.String("chaos.binary", "", "the topicbridge to test (default: build this checkout)")
)

var rabbit *devbroker.Broker

func TestMain(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (int, error) {
	// Otherwise each command that was built with -race sleeps for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		return 0, err
	}
	var err error
	rabbit, err = devbroker.Start(context.Background(), devbroker.Options{Log: os.Stderr})
	if err != nil {
		return 0, err
	}
	return m.Run(), rabbit.Close()
}

func build(t *testing.T) string {
	path, err := child.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}
