package main

import (
	"context"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// warnOfListeners gives the config that keeps listeners on the target fed during the cutover.
func warnOfListeners(ctx context.Context, out io.Writer, c *migration.Cutover) error {
	gaps, err := c.TapGaps(ctx)
	if len(gaps) == 0 {
		return err
	}
	fmt.Fprintln(out, "  While these queues drain, some of their messages reach no topic. If any consumer")
	fmt.Fprintln(out, "  on the target listens to a topic (topic://...), first give this vhost:")
	for _, gap := range gaps {
		fmt.Fprintln(out, "      "+term.Clean(gap.Block))
	}
	return nil
}
