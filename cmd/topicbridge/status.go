package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/status"
	"github.com/topicbridge/topicbridge/internal/estate"
)

type statusFlags struct {
	ready string
	quick bool
}

// statusAnswer is a status or a readiness.
type statusAnswer interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	Differs() bool
}

func newStatusCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each queue on both brokers, and whether messages flow as planned",
		Long: `List each queue's mode and stage, with its depth and consumers on both brokers. Show
the tap, the return queue, parked and waiting messages, drift, orphans and blind
intervals. Exits 2, with the reasons, whenever messages are not flowing as planned.

With --ready, answer one question instead: exit 0 for yes, or 2 with the reasons.
What cannot be seen makes it no. "off" asks about the whole broker, or with --vhost
about those vhosts alone.`,
		Example: "  topicbridge status -c topicbridge.hcl\n  topicbridge status -c topicbridge.hcl --ready off",
		Args:    cobra.NoArgs,
	}
	var f statusFlags
	format := addFormat(cmd, "json")
	cmd.Flags().StringVar(&f.ready, "ready", "", "ask whether the producers of `EXCHANGE` may move, or with \"off\" whether RabbitMQ may be switched off")
	cmd.Flags().BoolVar(&f.quick, "quick", false, "leave out the twins' subscriptions, which take a request each")
	cmd.MarkFlagsMutuallyExclusive("ready", "quick")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		answer, err := f.ask(cmd, e)
		if err != nil {
			return err
		}
		write := answer.WriteText
		if *format == "json" {
			write = answer.WriteJSON
		}
		if err := write(cmd.OutOrStdout()); err != nil || !answer.Differs() {
			return err
		}
		return errDifference
	}
	return cmd
}

func (f statusFlags) ask(cmd *cobra.Command, e *estate.Estate) (statusAnswer, error) {
	ctx, open := cmd.Context(), targetsOf(e)
	switch {
	case !cmd.Flags().Changed("ready"):
		return status.Read(ctx, e, open, status.Options{Quick: f.quick, Progress: cmd.ErrOrStderr()})
	case f.ready != "off":
		return status.ProducersMayMove(ctx, e, open, f.ready)
	case cmd.Flags().Changed("vhost"):
		return status.MaySwitchOff(ctx, e, open, status.OwnVhosts)
	default:
		return status.MaySwitchOff(ctx, e, open, status.WholeBroker)
	}
}
