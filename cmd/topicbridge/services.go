package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/usage"
)

// servicesAnswer is the overview, or one service's page.
type servicesAnswer interface {
	WriteText(io.Writer) error
	WriteMarkdown(io.Writer) error
	WriteJSON(io.Writer) error
}

func newServicesCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "services [NAME]",
		Short: "Show who uses what, and in which order to move, changing nothing",
		Long: `Show the estate by service: who consumes each queue, from the management API, and
who publishes where and calls whom, from an audit. Give an order of moves in waves,
with what must move together and what is in the way. What was not observed is marked.

With NAME, write that service's hand-over page: its old and new addresses, the config
lines, and the commands to cut it over and to roll it back.`,
		Example: `  topicbridge services -c topicbridge.hcl --traffic audit.json
  topicbridge services -c topicbridge.hcl billing --format markdown > billing.md`,
		Args: cobra.MaximumNArgs(1),
	}
	format := addFormat(cmd, "markdown", "json")
	seen := addTraffic(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := seen.load(cmd, in)
		if err != nil {
			return err
		}
		all, err := usage.Services(cmd.Context(), e, targetsOf(e))
		if err != nil {
			return err
		}
		var answer servicesAnswer = all
		if len(args) > 0 {
			answer, err = all.HandOver(args[0], in.toRepeat())
		}
		if err != nil {
			return err
		}
		write := map[string]func(io.Writer) error{"text": answer.WriteText, "markdown": answer.WriteMarkdown, "json": answer.WriteJSON}[*format]
		return write(cmd.OutOrStdout())
	}
	return cmd
}
