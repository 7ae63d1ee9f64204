package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/bridge"
)

func newUntapCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "untap",
		Short: "Remove the bridge's queues and bindings from RabbitMQ",
		Long: `Remove the bridge's queues and bindings from RabbitMQ. Nothing is changed while a
bridge is running or messages are undelivered, unless --force is given.`,
		Example: "  topicbridge untap -c topicbridge.hcl",
		Args:    cobra.NoArgs,
	}
	force := cmd.Flags().Bool("force", false, "discard undelivered and parked messages")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		removals, err := bridge.Untap(cmd.Context(), e.Config.Source, e.Plan.Vhosts, *force)
		for _, r := range removals {
			outcome := "not tapped"
			if len(r.Queues) > 0 {
				outcome = "removed " + strings.Join(r.Queues, ", ")
			}
			if r.Discarded > 0 {
				outcome += fmt.Sprintf("; discarded %d messages", r.Discarded)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "vhost %q: %s\n", r.Vhost, outcome)
		}
		return err
	}
	return cmd
}
