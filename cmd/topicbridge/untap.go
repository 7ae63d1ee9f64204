package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/check/status"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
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
		if !*force {
			if err := checkNoneMoved(cmd.Context(), e); err != nil {
				return err
			}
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

// checkNoneMoved refuses while the tap is the only way to some queue's consumers.
func checkNoneMoved(ctx context.Context, e *estate.Estate) error {
	for _, configured := range e.Plan.Vhosts {
		p, _, err := bridge.InEffect(ctx, e, configured)
		if err != nil {
			return err
		}
		for _, q := range p.Queues {
			if q.Mode != mapper.Moved {
				continue
			}
			if off, err := status.Ready(ctx, e, status.Off); err == nil && off.Ready {
				return nil
			}
			return fmt.Errorf("queue %q is moved, and only the tap feeds it: wait until `status --ready off` says yes, or use --force", q.Name)
		}
	}
	return nil
}
