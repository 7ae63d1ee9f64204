package main

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/tail"
)

func newTailCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail QUEUE",
		Short: "Print messages as they reach a queue's twin, without taking any",
		Long: `Print messages as they reach a queue's twin, with their topic and properties. It reads
copies from a small scratch queue, so it takes nothing from the twin, and drops copies
rather than make a publisher wait. It ends after --count, or on Ctrl-C.

Exit status: 0 ended as asked, 1 could not watch.`,
		Example: `  topicbridge tail billing -c topicbridge.hcl
  topicbridge tail billing -c topicbridge.hcl --count 10 --bodies --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one queue, as in `topicbridge tail billing -c topicbridge.hcl`")
			}
			return nil
		},
	}
	var o tail.Options
	format := addFormat(cmd, "json")
	cmd.Flags().IntVar(&o.Count, "count", 0, "stop after `N` messages")
	cmd.Flags().BoolVar(&o.Format.Bodies, "bodies", false, "print the bodies too")
	cmd.Flags().BoolVar(&o.Force, "force", false, "watch although the bridge's client profile refuses topics that nothing subscribes to")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.Count < 0 {
			return errors.New("--count cannot be negative")
		}
		if o.Estate, err = in.load(cmd); err != nil {
			return err
		}
		o.Queue, o.Open, o.Format.JSON = args[0], targetsOf(o.Estate), *format == "json"
		o.Out, o.Log = cmd.OutOrStdout(), newLogger(cmd.ErrOrStderr(), "text")
		ctx, stop := untilHangUp(cmd.Context())
		defer stop()
		err = tail.Run(ctx, o)
		if errors.Is(err, syscall.EPIPE) { // as after `| head`
			return nil
		}
		return err
	}
	return cmd
}
