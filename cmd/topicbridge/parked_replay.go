package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

func newParkedReplayCommand(in *inputs) *cobra.Command {
	return &cobra.Command{
		Use:   "replay",
		Short: "Send parked messages, unchanged, to the twins still owed them",
		Long: `Send each parked message, unchanged, to the twins that are still owed it. One that
fails again stays parked, and the exit status is then 1. The bridge may be running.`,
		Example: "  topicbridge parked replay -c topicbridge.hcl",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.load(cmd)
			if err != nil {
				return err
			}
			go tuneCollector(cmd.Context(), e.Config.Source.MaxMemory())
			left := 0
			for _, p := range e.Plan.Vhosts {
				r, err := replay(cmd, e, p)
				fmt.Fprintf(cmd.OutOrStdout(), "vhost %q: replayed %s, %d still parked\n", p.Name, term.Count(r.Sent, "message"), r.Left)
				for _, reason := range r.Reasons {
					fmt.Fprintln(cmd.OutOrStdout(), "  - "+term.Clean(reason))
				}
				left += r.Left
				if err != nil {
					return err
				}
			}
			if left > 0 {
				return fmt.Errorf("%s could not be sent", term.Count(left, "message"))
			}
			return nil
		},
	}
}

// replay holds the lock, since a cutover changes whom a message is owed to.
func replay(cmd *cobra.Command, e *estate.Estate, p *mapper.VhostPlan) (bridge.Replayed, error) {
	ctx, source := cmd.Context(), e.Config.Source
	lock, err := migration.TakeLock(ctx, source, p.Name)
	if err != nil {
		return bridge.Replayed{}, err
	}
	defer lock.Release()
	s, err := journal.Look(ctx, e, p, targetsOf(e))
	if err == nil {
		err = s.CheckTarget(s.Versions)
	}
	if err != nil {
		return bridge.Replayed{}, fmt.Errorf("vhost %q: %w", p.Name, err)
	}
	plan, err := s.AsAddressed()
	if err != nil {
		return bridge.Replayed{}, fmt.Errorf("vhost %q: %w", p.Name, err)
	}
	t := targetsOf(e)(p.Name)
	defer t.Close()
	return bridge.Replay(ctx, source, plan, t, newLogger(cmd.ErrOrStderr(), "text"))
}
