package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/status"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

func newUntapCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "untap",
		Short: "Remove the bridge's queues and bindings from RabbitMQ",
		Long: `Remove the bridge's queues and bindings from RabbitMQ. Nothing is changed while a
bridge is running or messages are undelivered, or while a queue is cut over and
"status --ready off" says no, unless --force is given.`,
		Example: "  topicbridge untap -c topicbridge.hcl",
		Args:    cobra.NoArgs,
	}
	force := cmd.Flags().Bool("force", false, "discard undelivered and parked messages, and cut moved queues off")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		readyOff := func(ctx context.Context) ([]string, error) {
			answer, err := status.MaySwitchOff(ctx, e, targetsOf(e), status.OwnVhosts)
			if err != nil {
				return nil, err
			}
			return answer.Reasons, nil
		}
		removals, err := migration.Untap(cmd.Context(), e, migration.UntapOptions{Force: *force, Open: targetsOf(e), ReadyOff: readyOff})
		for _, r := range removals {
			outcome := "not tapped"
			if len(r.Queues) > 0 {
				outcome = "removed " + strings.Join(r.Queues, ", ")
			}
			if r.Forwarding > 0 {
				outcome += " and " + term.Count(r.Forwarding, "forwarding queue")
			}
			if r.Discarded > 0 {
				outcome += fmt.Sprintf("; discarded %d messages", r.Discarded)
			}
			if r.KeptJournal {
				outcome += "; kept the journal, with the queues' stages"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "vhost %q: %s\n", r.Vhost, outcome)
		}
		return err
	}
	return cmd
}
