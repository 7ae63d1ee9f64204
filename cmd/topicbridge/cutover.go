package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/mapper"
)

func newCutoverCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cutover",
		Short: "Bring the brokers to the queue modes in the config",
		Long: `Bring each queue to the mode that the config gives it: from mirror to drain to
moved, or back. It shows its steps and asks first. It can be killed at any point:
run it again, and it goes on. A running bridge follows it without a restart.`,
		Example: `  topicbridge cutover -c topicbridge.hcl --dry-run
  topicbridge cutover -c topicbridge.hcl --yes`,
		Args: cobra.NoArgs,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the steps and take none")
	quiet := cmd.Flags().Duration("quiet", 3*time.Second, "how long a queue must get nothing by the default exchange before it moves")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait for any one thing, such as a flush or a backlog")
	prune := cmd.Flags().Bool("prune", false, "give up what the config no longer has: skipped queues that were cut over, moved queues' bindings, return paths")
	seen := addTraffic(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := seen.load(cmd, in)
		if err != nil {
			return err
		}
		go tuneCollector(cmd.Context(), e.Config.Source.MaxMemory())
		out, log := cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		o := migration.CutoverOptions{Estate: e, Open: targetsOf(e), Quiet: *quiet, Timeout: *timeout, Prune: *prune, Log: log}
		var all, due []*migration.Cutover
		for _, p := range e.Plan.Vhosts {
			idle, err := hasNoQueues(cmd.Context(), e, p)
			if err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
			if idle {
				continue
			}
			c, err := migration.PlanCutover(cmd.Context(), o, p)
			if err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
			defer c.Close()
			all = append(all, c)
			if len(c.Steps) > 0 {
				due = append(due, c)
			}
			if err := preview(cmd.Context(), out, c, p, e.Traffic); err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
		}
		if err := migration.CheckTarget(cmd.Context(), due...); err != nil {
			return err
		}
		switch {
		case len(due) == 0:
			fmt.Fprintln(out, "Nothing to do:", standingAfter(all))
			return nil
		case *dryRun:
			return nil
		case !*yes:
			if err := confirm(cmd, "Take these steps?"); err != nil {
				return err
			}
		}
		for _, c := range due {
			if err := c.Run(cmd.Context(), func(step migration.Step) { announceStep(cmd.ErrOrStderr(), step) }); err != nil {
				fmt.Fprintln(out, "The cutover is not finished. Run it again to go on from here.")
				return err
			}
		}
		fmt.Fprintln(out, "Done:", standingAfter(all))
		return nil
	}
	return cmd
}

// hasNoQueues also asks the journal, which alone knows a moved queue that has been deleted.
func hasNoQueues(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan) (bool, error) {
	if len(p.Queues) > 0 {
		return false, nil
	}
	s, err := journal.Look(ctx, e, p, targetsOf(e))
	return err == nil && len(s.Plan.Queues) == 0, err
}
