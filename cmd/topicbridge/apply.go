package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/internal/term"
)

func newApplyCommand(in *inputs) *cobra.Command {
	return &cobra.Command{
		Use:     "apply",
		Short:   "Provision the plan on the target over SEMP",
		Example: "  topicbridge apply -c topicbridge.hcl",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.load(cmd)
			if err != nil {
				return err
			}
			made := 0
			for _, p := range e.Plan.Vhosts {
				target, err := provision.Open(e.Config.Target(p.Name), p.Name)
				if err != nil {
					return err
				}
				defer target.Close()
				state, err := target.Compare(cmd.Context(), p)
				if err != nil {
					return err
				}
				for _, change := range state.Needed() {
					if err := target.Apply(cmd.Context(), change); err != nil {
						return err
					}
					made++
					fmt.Fprintln(cmd.OutOrStdout(), change.Action, term.Clean(change.String()))
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%d changes. The target matches the plan.\n", made)
			return nil
		},
	}
}
