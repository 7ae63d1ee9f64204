package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// explainStaying tells which queues will not be moved, and why.
func explainStaying(out io.Writer, s migration.Staying) {
	if len(s.Delaying) > 0 {
		fmt.Fprintln(out, "  These only delay messages, so they stay bound on RabbitMQ, and what waits there")
		fmt.Fprintln(out, "  goes on when it is due. If one has consumers after all, start them on its twin,")
		fmt.Fprintln(out, "  and run cutover again:")
		fmt.Fprintln(out, "      "+term.Clean(strings.Join(s.Delaying, ", ")))
	}
	if len(s.Unconsumed) > 0 {
		fmt.Fprintln(out, "  These stay in drain mode, since messages may be waiting to expire there, which their")
		fmt.Fprintln(out, "  twins would not pass on. Start their consumers on the twins, and run cutover again:")
		fmt.Fprintln(out, "      "+term.Clean(strings.Join(s.Unconsumed, ", ")))
	}
}

// standingAfter says where the cutovers leave the queues.
func standingAfter(cutovers []*migration.Cutover) string {
	staying := 0
	for _, c := range cutovers {
		staying += c.Staying.Count()
	}
	if staying == 0 {
		return "every queue is in its configured mode."
	}
	return fmt.Sprintf("every queue is in its configured mode, except for %s left in drain mode on RabbitMQ.", term.Count(staying, "queue"))
}
