package audit

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// The text has this many lines of each list, and queues on a line. The JSON has all.
const (
	linesShown  = 20
	queuesShown = 5
)

func writeClients(out io.Writer, c *traffic.Clients) {
	if c == nil {
		return
	}
	writeList(out, "Publishers", c.Publishes, func(p traffic.Publish) string {
		to := fmt.Sprintf("exchange %q", p.Exchange)
		if p.Exchange == "" {
			to = "the default exchange"
		}
		return fmt.Sprintf("%s: %s to %s, reaching %s", describeClient(p.Client), term.Count(p.Messages, "message"), to, describeReach(p))
	})
	writeList(out, "Requests", c.Calls, func(call traffic.Call) string {
		return fmt.Sprintf("%s: %d to queue %q, with %s", call.Caller.Label(), call.Requests, call.Queue, call.Address())
	})
	writeList(out, "Replies", c.Answers, func(a traffic.Answer) string {
		if a.Queue == "" {
			return fmt.Sprintf("%s: %d to a caller that was not observed", a.Server.Label(), a.Replies)
		}
		return fmt.Sprintf("%s: %d to %s, for queue %q", a.Server.Label(), a.Replies, cmp.Or(a.Caller.Label(), "a caller on the target"), a.Queue)
	})
	writeList(out, "Not observed", c.Gaps, func(gap string) string { return gap })
}

func writeList[T any](out io.Writer, title string, items []T, describe func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(out, "  %s\n", title)
	shown, hidden := prose.Cut(items, linesShown)
	for _, item := range shown {
		fmt.Fprintf(out, "    %s\n", term.Clean(describe(item)))
	}
	if hidden > 0 {
		fmt.Fprintf(out, "    and %d more: --format json lists them all\n", hidden)
	}
}

func describeClient(c traffic.Client) string {
	var details []string
	if c.Name != "" {
		details = append(details, "user "+c.User)
	}
	if c.Library != "" {
		details = append(details, c.Library)
	}
	if !c.Described {
		details = append(details, "connection not observed")
	}
	if len(details) == 0 {
		return c.Label()
	}
	return fmt.Sprintf("%s (%s)", c.Label(), strings.Join(details, ", "))
}

func describeReach(p traffic.Publish) string {
	shown, hidden := prose.Cut(p.Queues, queuesShown)
	var queues []string
	for _, reach := range shown {
		queues = append(queues, fmt.Sprintf("%q", reach.Queue))
	}
	if hidden > 0 {
		queues = append(queues, fmt.Sprintf("%d more", hidden))
	}
	if p.Temporary > 0 {
		queues = append(queues, "temporary queues")
	}
	return cmp.Or(strings.Join(queues, ", "), "no queue")
}
