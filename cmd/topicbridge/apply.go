package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

type applyFlags struct{ yes, dryRun, prune bool }

func newApplyCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Provision the plan on the target over SEMP",
		Long: `Show how the target differs from the plan, ask, and make the changes. No queue is
ever deleted, and no object outside the plan is touched. If it is interrupted,
run it again: it goes on from what is there.`,
		Example: `  topicbridge apply -c topicbridge.hcl --dry-run
  topicbridge apply -c topicbridge.hcl --yes --prune`,
		Args: cobra.NoArgs,
	}
	var f applyFlags
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the changes and make none")
	cmd.Flags().BoolVar(&f.prune, "prune", false, "also remove stale subscriptions from planned queues, and stale topics from planned ACL profiles")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		survey, err := provision.NewSurvey(cmd.Context(), e)
		if err != nil {
			return err
		}
		defer survey.Close()
		return f.run(cmd, survey)
	}
	return cmd
}

func (f applyFlags) run(cmd *cobra.Command, survey provision.Survey) error {
	out := cmd.OutOrStdout()
	total, stale := 0, 0
	for _, state := range survey {
		provision.WriteDiff(out, state, f.prune)
		if needed := state.Needed(); !f.prune {
			stale, state.Changes = stale+len(state.Changes)-len(needed), needed
		}
		total += len(state.Changes)
	}
	if stale > 0 {
		fmt.Fprintf(out, "Keeping %s; --prune removes them.\n", term.Count(stale, "stale topic"))
	}
	changes := term.Count(total, "change")
	switch {
	case total == 0:
		fmt.Fprintln(out, "No changes: the target has the whole plan.")
		return nil
	case f.dryRun:
		fmt.Fprintf(out, "%s to make. This was a dry run.\n", changes)
		return nil
	case !f.yes:
		if err := confirm(cmd, "Make "+changes+"?"); err != nil {
			return err
		}
	}
	if made, err := applyAll(cmd.Context(), survey, total, cmd.ErrOrStderr()); err != nil {
		fmt.Fprintf(out, "Made %d of %s. Run apply again to go on from there.\n", made, changes)
		return err
	}
	fmt.Fprintf(out, "Made %s.\n", changes)
	return nil
}

func applyAll(ctx context.Context, survey provision.Survey, total int, stderr io.Writer) (made int, err error) {
	progress := term.NewProgress(stderr, "applying", total)
	defer progress.Close()
	for _, state := range survey {
		for _, change := range state.Changes {
			if err := state.Target.Apply(ctx, change); err != nil {
				return made, err
			}
			made++
			progress.Set(made)
		}
	}
	return made, nil
}
