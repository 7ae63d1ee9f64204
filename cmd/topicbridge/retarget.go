package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

func newRetargetCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retarget",
		Short: "Make the config's target the one that the bridge is for",
		Long: `The journal names the target that has the twins, and a bridge with any other is
refused. Use this to move to another broker, or after all of one broker's addresses
have changed. Stop every bridge first. No message is moved between the two.`,
		Example: "  topicbridge retarget -c topicbridge.hcl",
		Args:    cobra.NoArgs,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	force := cmd.Flags().Bool("force", false, "go ahead although queues have been cut over, or the tap's backlog spans several plans")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		ask := func(before, after *journal.Plan) error {
			fmt.Fprintln(out, term.Clean(fmt.Sprintf("vhost %q: from Message VPN %q at %s to %q at %s", before.Name, before.VPN, before.Target, after.VPN, after.Target)))
			if *yes {
				return nil
			}
			return confirm(cmd, "Bridge it to the new target from now on?")
		}
		moved := 0
		for _, p := range e.Plan.Vhosts {
			changed, err := migration.Retarget(cmd.Context(), e, p, targetsOf(e), *force, ask)
			if err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
			if changed {
				moved++
			}
		}
		if moved == 0 {
			fmt.Fprintln(out, "Nothing to do: no journal names another target.")
		} else {
			fmt.Fprintf(out, "Retargeted %s. Run apply, and then the bridge.\n", term.Count(moved, "vhost"))
		}
		return nil
	}
	return cmd
}
