package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

type applyFlags struct {
	yes, dryRun, noUsers bool
	migration.ApplyOptions
}

const noUsersUsage = "leave client usernames and their profiles out, as target { users = false } does"

func newApplyCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Provision the plan on the target over SEMP",
		Long: `Show how the target differs from the plan, ask, and make the changes. It goes by
the queues' stages, whatever modes the config gives them. No queue is deleted
without --remove-orphans, and no object outside the plan is touched. If it is
interrupted, run it again: it goes on from what is there.

A plan that does not fit the broker's limits is refused before anything changes.
What the SEMP user may not do is listed for an administrator, and the rest is
done. It then exits 2, or 1 if what is left includes twins or subscriptions.`,
		Example: `  topicbridge apply -c topicbridge.hcl --dry-run
  topicbridge apply -c topicbridge.hcl --yes --prune`,
		Args: cobra.NoArgs,
	}
	var f applyFlags
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the changes and make none")
	cmd.Flags().BoolVar(&f.noUsers, "no-users", false, noUsersUsage)
	cmd.Flags().BoolVar(&f.Prune, "prune", false, "also remove stale subscriptions from planned queues, and stale topics from planned ACL profiles")
	cmd.Flags().BoolVar(&f.RemoveOrphans, "remove-orphans", false, "also delete the twins whose queues are gone, with the copies they hold")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		if f.noUsers {
			e.Config.LeaveUsersOut()
		}
		return f.run(cmd, e)
	}
	return cmd
}

func (f applyFlags) run(cmd *cobra.Command, e *estate.Estate) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	var shown *migration.Provisioning
	if !f.yes || f.dryRun {
		var err error
		if shown, err = migration.PlanApply(ctx, e, targetsOf(e), f.ApplyOptions); err != nil {
			return err
		}
		defer shown.Close()
		total := f.show(out, shown)
		if err := shown.CheckFit(); err != nil {
			return err
		}
		if f.dryRun {
			concludeDryRun(out, shown)
			return nil
		}
		if total == 0 {
			return concludeApply(out, shown, 0)
		}
		if err := confirm(cmd, "Make "+term.Count(total, "change")+"?"); err != nil {
			return err
		}
	}

	// What is done is worked out under the lock, since a cutover may have run in the meantime.
	var vhosts []string
	for _, p := range e.Plan.Vhosts {
		vhosts = append(vhosts, p.Name)
	}
	lock, err := migration.TakeLock(ctx, e.Config.Source, vhosts...)
	if err != nil {
		return err
	}
	defer lock.Release()
	due, err := migration.PlanApply(ctx, e, targetsOf(e), f.ApplyOptions)
	if err != nil {
		return err
	}
	defer due.Close()
	if shown == nil {
		f.show(out, due)
	} else if !due.IsWithin(shown) {
		return errors.New("the brokers have changed since the changes were shown, so nothing was done: run apply again")
	}
	if err := due.CheckFit(); err != nil {
		return err
	}
	return makeChanges(cmd, due)
}

// show lists the changes that can be made, and returns how many there are.
func (f applyFlags) show(out io.Writer, p *migration.Provisioning) int {
	for _, site := range p.Survey {
		report.WriteChanges(out, site.State, f.Prune)
	}
	for _, o := range p.Orphans {
		fmt.Fprintln(out, term.Clean(fmt.Sprintf("- orphan %q of vhost %q, with %s", o.Twin, o.Vhost, term.Count(o.Messages, "message"))))
	}
	for _, reason := range p.Kept {
		fmt.Fprintln(out, "? "+term.Clean(reason))
	}
	total, stale := p.Count()
	if stale > 0 {
		fmt.Fprintf(out, "Keeping %s; --prune removes them.\n", term.Count(stale, "stale topic"))
	}
	report.WriteRoom(out, p.Measured)
	return total
}

func makeChanges(cmd *cobra.Command, p *migration.Provisioning) error {
	total, _ := p.Count()
	if total == 0 {
		return concludeApply(cmd.OutOrStdout(), p, 0)
	}
	made := 0
	progress := term.NewProgress(cmd.ErrOrStderr(), "applying", total)
	err := p.Run(cmd.Context(), func(n int) {
		made = n
		progress.Set(n)
	})
	progress.Close()
	if err != nil {
		fmt.Fprintf(cmd.OutOrStdout(), "Made %d of %s. Run apply again to go on from there.\n", made, term.Count(total, "change"))
		return err
	}
	return concludeApply(cmd.OutOrStdout(), p, made)
}

func concludeDryRun(out io.Writer, p *migration.Provisioning) {
	total, _ := p.Count()
	held := p.Held()
	report.WriteHeld(out, held)
	switch {
	case len(held) > 0:
		fmt.Fprintf(out, "%s to make, and %d that cannot be made yet. This was a dry run.\n", term.Count(total, "change"), len(held))
	case total > 0:
		fmt.Fprintf(out, "%s to make. This was a dry run.\n", term.Count(total, "change"))
	default:
		fmt.Fprintln(out, noChanges(p))
	}
}

// concludeApply says what was done and what is left, and gives the exit code for that.
func concludeApply(out io.Writer, p *migration.Provisioning, made int) error {
	held := p.Held()
	if len(held) == 0 && made == 0 {
		fmt.Fprintln(out, noChanges(p))
		return nil
	}
	if len(held) == 0 {
		fmt.Fprintf(out, "Made %s.\n", term.Count(made, "change"))
		return nil
	}
	report.WriteHeld(out, held)
	fmt.Fprintf(out, "Made %d of %s: the target does not have the whole plan.\n", made, term.Count(made+len(held), "change"))
	if target.HasEssential(held) {
		return errors.New("what is not made includes twins or their subscriptions, without which the bridge cannot start")
	}
	return errDifference
}

func noChanges(p *migration.Provisioning) string {
	if p.LeavesUsersOut() {
		return "No changes: the target has the plan, apart from the users, which were left out."
	}
	return "No changes: the target has the whole plan."
}
