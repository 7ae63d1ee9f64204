package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/reconcile"
)

func newReconcileCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reconcile --for DURATION",
		Short: "Show that each twin got what its queue got, from the brokers' own counters",
		Long: `Watch both brokers for a while, and give a receipt for each queue: what RabbitMQ routed
to it, and what its twin took in. It takes no messages. It is exact if traffic pauses at
both ends of the window, and otherwise states its tolerance. The window starts and ends
when RabbitMQ samples its counters, which it does every 5 s. Ctrl-C ends it early,
with a receipt, but never with the status 0.

With --trace it compares message by message, and names those missing or doubled.
Tracing must then be on (rabbitmqctl trace_on -p VHOST); reconcile never switches it.

Exit status: 0 all arrived, 1 could not do the job, 2 a twin differs or it cannot be told.`,
		Example: `  topicbridge reconcile -c topicbridge.hcl --for 5m
  topicbridge reconcile -c topicbridge.hcl --for 1m --trace --queue billing --format json`,
		Args: cobra.NoArgs,
	}
	o := reconcile.Options{Version: buildVersion()}
	format := addFormat(cmd, "json", "junit")
	cmd.Flags().DurationVar(&o.For, "for", 0, "watch for `DURATION`, such as 5m")
	cmd.Flags().BoolVar(&o.Trace, "trace", false, "compare message by message, using RabbitMQ's firehose")
	cmd.Flags().BoolVar(&o.Force, "force", false, "trace although the bridge's client profile refuses topics that nothing subscribes to")
	cmd.Flags().StringArrayVar(&o.Queues, "queue", nil, "reconcile the queue `NAME` only; may be repeated")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if o.For <= 0 {
			return errors.New("say for how long to watch, as in --for 5m")
		}
		if o.Estate, err = in.load(cmd); err != nil {
			return err
		}
		o.Open, o.Log = targetsOf(o.Estate), newLogger(cmd.ErrOrStderr(), "text")
		ctx, stop := untilHangUp(cmd.Context())
		defer stop()
		receipt, err := reconcile.Run(ctx, o)
		if err != nil {
			return err
		}
		write := receipt.WriteText
		switch *format {
		case "json":
			write = receipt.WriteJSON
		case "junit":
			write = receipt.WriteJUnit
		}
		if err := write(cmd.OutOrStdout()); err != nil {
			return err
		}
		if !receipt.Passed {
			return errDifference
		}
		return ctx.Err() // a script must not go on from a window that was cut short
	}
	return cmd
}
