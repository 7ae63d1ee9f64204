package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/status"
)

func newStatusCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the tap, parked messages, unread twins, drift and the target's state",
		Long: `Show the tap's depth and consumers, parked and waiting messages, twins that fill up
unread, drift, stages, orphans, blind intervals, and whether the target matches the
plan. Exits 2 if either broker differs from the plan, or a twin has not caught up.

With --ready, answer one question instead: exit 0 for yes, or 2 with the reasons.`,
		Example: "  topicbridge status -c topicbridge.hcl\n  topicbridge status -c topicbridge.hcl --ready off",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "json")
	ready := cmd.Flags().String("ready", "", "ask whether the producers of `EXCHANGE` may move, or with \"off\" whether RabbitMQ may be switched off")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		var s interface {
			WriteText(io.Writer) error
			WriteJSON(io.Writer) error
			Differs() bool
		}
		if cmd.Flags().Changed("ready") {
			s, err = status.Ready(cmd.Context(), e, targetsOf(e), *ready)
		} else {
			s, err = status.Read(cmd.Context(), e, targetsOf(e))
		}
		if err != nil {
			return err
		}
		write := s.WriteText
		if *format == "json" {
			write = s.WriteJSON
		}
		if err := write(cmd.OutOrStdout()); err != nil || !s.Differs() {
			return err
		}
		return errDifference
	}
	return cmd
}
