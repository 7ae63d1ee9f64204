package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/check/usage"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report"
)

func newPlanCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Report what moves as it is and what needs a decision, changing nothing",
		Long: `Report what is ready to move, what needs a decision, and what to do first.

Text and Markdown open with that overview. Below it they group like findings and
like queues, and fold long lists; --all lists everything. The other formats always
hold everything.`,
		Example: `  topicbridge plan -d definitions.json
  topicbridge plan -d definitions.json --all
  topicbridge plan -d definitions.json --format html > plan.html
  topicbridge plan -c topicbridge.hcl --format asyncapi > asyncapi.json
  topicbridge plan -c topicbridge.hcl --fail-on warning
  topicbridge plan -c topicbridge.hcl --traffic traffic.json`,
		Args: cobra.NoArgs,
	}
	format := addFormat(cmd, "json", "markdown", "html", "terraform", "asyncapi")
	failOn := addChoice(cmd, "fail-on", "", "exit 2 on a finding at least this grave, unless it is waived", "info", "warning", "error")
	all := cmd.Flags().Bool("all", false, "in text and Markdown, fold nothing: list every finding, queue and subscription")
	seen := addTraffic(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := seen.load(cmd, in)
		if err != nil {
			return err
		}
		if e, err = journal.WithMoved(cmd.Context(), e); err != nil {
			return err
		}
		if err := e.CheckTemplates(); err != nil {
			return err
		}
		r := report.New(e, nil)
		r.Flags, r.TrafficFiles, r.All = in.toRepeat(), seen.paths, *all
		write := map[string]func(io.Writer) error{
			"text": r.WriteText, "json": r.WriteJSON, "markdown": r.WriteMarkdown, "terraform": r.WriteTerraform, "asyncapi": r.WriteAsyncAPI,
			"html": func(w io.Writer) error { return writePage(cmd.Context(), w, r, e) },
		}[*format]
		if err := write(cmd.OutOrStdout()); err != nil {
			return err
		}
		if *failOn != "" && r.Fails(findings.Severity(*failOn)) {
			fmt.Fprintf(cmd.ErrOrStderr(), "topicbridge: there are findings of severity %s or graver\n", *failOn)
			return errDifference
		}
		return nil
	}
	return cmd
}

// writePage adds a view of the services if there is anything to know them by.
func writePage(ctx context.Context, w io.Writer, r *report.Report, e *estate.Estate) error {
	if e.Traffic == nil && e.Config.Source.Management == nil {
		return r.WriteHTML(w)
	}
	services, err := usage.Services(ctx, e, targetsOf(e))
	if err != nil {
		return err
	}
	return r.WriteHTMLWith(w, services)
}
