package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// warnOfMigration tells a user who has given no config that the broker is being migrated by one.
func (in *inputs) warnOfMigration(cmd *cobra.Command, c *config.Config) {
	if in.config != "" {
		return
	}
	vhosts, _ := journal.VhostsCutOver(cmd.Context(), c) // the command reads the same vhosts, and has more to say of a failure
	if len(vhosts) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "topicbridge: warning: %s. The modes, topics and target here are defaults: give the migration's config with -c FILE\n", underWay(vhosts))
	}
}

func underWay(vhosts []string) string {
	const named = 3
	return "queues are cut over already, in vhost " + prose.AtMost(prose.Quoted(vhosts), named)
}

func warnOfDoubts(cmd *cobra.Command, e *estate.Estate) {
	if slices.Contains(reportFindings, cmd.Name()) {
		return
	}
	for _, f := range openDoubts(e) {
		fmt.Fprintln(cmd.ErrOrStderr(), "topicbridge: warning:", term.Clean(f.Message))
	}
}

// reportFindings names the commands whose own output tells what manifests leave open.
var reportFindings = []string{"plan", "verify", "run"}

// openDoubts are the findings of what manifests leave open, less those that are waived.
func openDoubts(e *estate.Estate) []findings.Finding {
	found := findings.OfDoubts(e.Doubts)
	if len(found) > 0 {
		e.Waive(found)
	}
	return slices.DeleteFunc(found, func(f findings.Finding) bool { return f.Waived != "" })
}
