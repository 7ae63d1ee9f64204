package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/check/live"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
)

// liveFlags are the flags of verify --live.
type liveFlags struct {
	enabled  bool
	messages string
	seed     uint64
	random   uint16
}

func addLiveFlags(cmd *cobra.Command) *liveFlags {
	f, flags := new(liveFlags), cmd.Flags()
	flags.BoolVar(&f.enabled, "live", false, "send probes through a scratch copy of the topology on the brokers")
	flags.StringVar(&f.messages, "messages", "", "with --live, probe with the JSON lines of `FILE` (- for standard input)")
	flags.Uint64Var(&f.seed, "seed", 1, "with --live, seed the random probes with `N`")
	flags.Uint16Var(&f.random, "random", 100, "with --live, draw `N` random probes for each vhost")
	return f
}

// check refuses flags that would be ignored, since the user counts on them.
func (f *liveFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"messages", "seed", "random"} {
		if given(name) && !f.enabled {
			return fmt.Errorf("--%s needs --live", name)
		}
	}
	switch {
	case f.enabled && given("deployed"):
		return errors.New("--live checks scratch twins and --deployed the real ones: run them one after the other")
	case f.enabled && given("traffic"):
		return errors.New("--live takes no --traffic: to probe with real messages, give --messages the file of audit --save")
	case given("messages") && (given("seed") || given("random")):
		return errors.New("--messages replaces the generated probes, so it takes no --seed or --random")
	default:
		return nil
	}
}

func (f *liveFlags) verify(cmd *cobra.Command, e *estate.Estate, require prover.Verdict, format string) (err error) {
	o := live.Options{Require: require, Seed: f.seed, Random: int(f.random), Log: newLogger(cmd.ErrOrStderr(), "text"), Open: targetsOf(e)}
	o.Sandbox = func(vpn string) (target.Opener, func() error, error) {
		return embedSandbox(sandbox.Options{}, []string{vpn}, func(string) string { return vpn })
	}
	if cmd.Flags().Changed("messages") {
		if o.Messages, err = readProbes(cmd, f.messages); err != nil {
			return err
		}
		if len(o.Messages) == 0 {
			return errors.New("the messages file is empty")
		}
	}
	result, err := live.Verify(cmd.Context(), e, o)
	if err != nil {
		return err
	}
	if result.Checked() == 0 && result.Summary.Unreached > 0 {
		o.Log.Error("no probe reached a queue")
	}
	return conclude(cmd.OutOrStdout(), format, result, result.Checked(), result.Passed)
}
