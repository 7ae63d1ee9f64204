package main

import (
	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/report"
)

func newPlanCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show how each queue maps onto the target, changing nothing",
		Example: "  topicbridge plan -d definitions.json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		if *format == "json" {
			return report.New(e, nil).WriteJSON(cmd.OutOrStdout())
		}
		return report.New(e, nil).WriteText(cmd.OutOrStdout())
	}
	return cmd
}
