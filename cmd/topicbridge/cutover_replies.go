package main

import (
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// warnOfReplies says which callers would stop getting answers after the cutover.
func warnOfReplies(out io.Writer, c *migration.Cutover, p *mapper.VhostPlan, seen *traffic.Report) {
	for _, warning := range findings.ReplyWarnings(p, seen.Vhost(p.Name), c.Leaving()) {
		fmt.Fprintln(out, "  "+term.Clean(warning))
	}
}
