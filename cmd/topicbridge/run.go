package main

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/bridge/metrics"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/memory"
	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// trialDepth is how many messages a twin keeps in the embedded sandbox.
const trialDepth = 10_000

type runFlags struct {
	apply     bool
	noUsers   bool
	wait      time.Duration
	logFormat *string
	sandbox   sandbox.Options
}

func newRunCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Republish RabbitMQ's messages to the target until stopped",
		Long: `Tap RabbitMQ and republish each message to the twins of the queues that got it.
On SIGINT or SIGTERM, settle what is in flight and exit. The tap stays, and keeps
what is published until the next run; "untap" removes it. SIGHUP reloads the
config and the definitions. If another bridge is active, this one stands by.

With --url, or no target in the config, this is a trial: messages go to an embedded
sandbox, through a temporary tap that ends with the run.`,
		Example: "  topicbridge run --url amqp://admin@rabbit.example.com\n  topicbridge run --apply -c topicbridge.hcl",
		Args:    cobra.NoArgs,
	}
	f := runFlags{logFormat: addChoice(cmd, "log-format", "text", "format of log lines", "text", "json")}
	cmd.Flags().BoolVar(&f.apply, "apply", false, "provision the target, first and whenever the plan changes")
	cmd.Flags().BoolVar(&f.noUsers, "no-users", false, noUsersUsage)
	cmd.Flags().DurationVar(&f.wait, "wait", 15*time.Second, "how long the very first start waits for a target that is down")
	cmd.Flags().StringVar(&f.sandbox.AMQPAddr, "sandbox-amqp", "", "in a trial, serve AMQP 1.0 on `ADDR` (default: a free loopback port)")
	cmd.Flags().StringVar(&f.sandbox.SEMPAddr, "sandbox-semp", "", "in a trial, serve SEMP on `ADDR` (default: a free loopback port)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Being asked to stop is no failure, even during the start.
		if err := f.run(cmd, in); cmd.Context().Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

func (f runFlags) run(cmd *cobra.Command, in *inputs) error {
	ctx := cmd.Context()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	e, err := in.load(cmd)
	if err != nil {
		return err
	}
	if len(in.urls) > 0 && e.Config.HasTarget() {
		return errNeedsConfig
	}
	if f.noUsers {
		e.Config.LeaveUsersOut()
	}
	display := newDisplay(cmd.ErrOrStderr(), *f.logFormat)
	go tuneCollector(ctx, e.Config.Source.MaxMemory())
	memory.Process.OnDiskFailure(func(cause error) {
		display.log.Warn("exceeding max_memory: set TMPDIR to a writable directory with room", "cause", cause)
	})
	o := bridge.Options{Estate: e, Open: targetsOf(e), Apply: f.apply, Log: display.log, Stats: display.stats, Wait: f.wait}
	if !e.Config.HasTarget() {
		f.sandbox.AMQPAddr, f.sandbox.SEMPAddr = onLoopback(f.sandbox.AMQPAddr), onLoopback(f.sandbox.SEMPAddr)
		f.sandbox.KeepNewest = trialDepth
		vpns := map[string]string{}
		for _, p := range e.Plan.Vhosts {
			vpns[p.Name] = p.VPN
		}
		open, closeSandbox, err := embedSandbox(f.sandbox, slices.Sorted(maps.Values(vpns)), func(vhost string) string { return vpns[vhost] })
		if err != nil {
			return err
		}
		defer func() { _ = closeSandbox() }() // it holds nothing that should last
		o.Open, o.Trial, o.Apply = open, true, true
	}
	if address := e.Config.Listen; address != "" {
		server, err := metrics.Listen(address, display.stats)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	b, err := bridge.Start(ctx, o)
	if err != nil {
		return err
	}
	warnings := &findingWarnings{log: o.Log}
	warnings.update(e)
	for display.follow(ctx, hangups) {
		if reloaded := reload(ctx, b, o.Log, func() (*estate.Estate, error) { return in.load(cmd) }); reloaded != nil {
			warnings.update(reloaded)
		}
	}
	b.Stop()
	display.finish()
	return nil
}

// reload returns the estate that is now in effect, or nil if the last one still is.
func reload(ctx context.Context, b *bridge.Bridge, log *slog.Logger, load func() (*estate.Estate, error)) *estate.Estate {
	e, err := load()
	if err == nil {
		err = b.Reload(ctx, e)
	}
	if errors.Is(err, bridge.ErrPending) {
		log.Warn("the reload is not in effect yet", "cause", err)
		return nil
	}
	if err != nil {
		log.Error("cannot reload, so the last good plan stays", "cause", err)
		return nil
	}
	log.Info("reloaded")
	return e
}
