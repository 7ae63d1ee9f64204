package audit

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/column"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the whole report.
func WriteJSON(w io.Writer, r *traffic.Report) error {
	return term.WriteJSON(w, r)
}

// WriteText writes the queues that had traffic or flags, and counts the others.
func WriteText(w io.Writer, r *traffic.Report) error {
	out := bufio.NewWriter(w)
	for _, v := range r.Vhosts {
		writeVhost(out, v)
		fmt.Fprintln(out)
	}
	switch seen := term.Count(r.Messages(), "message"); {
	case r.Flagged() > 0:
		fmt.Fprintf(out, "%s seen, %s raised.\n", seen, term.Count(r.Flagged(), "flag"))
	case r.Messages() > 0:
		fmt.Fprintf(out, "%s seen, all routed as planned.\n", seen)
	}
	return out.Flush()
}

func writeVhost(out io.Writer, v traffic.Vhost) {
	fmt.Fprintf(out, "vhost %s: %s in %s\n", term.Clean(v.Name), term.Count(v.Messages, "message"), v.Duration())
	if v.TracesMissed {
		fmt.Fprintln(out, "  The audit fell behind and its bounded queue dropped traces: the counts are too low.")
	}
	writeFlags(out, v.Flags)
	active := slices.DeleteFunc(slices.Clone(v.Queues), func(q traffic.Queue) bool { return q.Messages == 0 && len(q.Flags) == 0 })
	const row = "  %s  %-9s %9v %16v %9v\n"
	names := column.For(active, func(q traffic.Queue) string { return q.Name })
	if len(active) > 0 {
		fmt.Fprintf(out, row, names.Heading(), "MODE", "MESSAGES", "BY TOPIC", "BY NAME")
	}
	for _, q := range active {
		fmt.Fprintf(out, row, names.Cell(q.Name), cmp.Or(q.Mode, "unplanned"), q.Messages, q.Subscribed, q.ByName)
		writeFlags(out, q.Flags)
	}
	if idle := len(v.Queues) - len(active); idle > 0 {
		fmt.Fprintf(out, "  No traffic, and so no evidence, for %s.\n", term.Count(idle, "queue"))
	}
	writeClients(out, v.Clients)
}

func writeFlags(out io.Writer, flags traffic.Flags) {
	for _, flag := range flags {
		fmt.Fprintf(out, "    ! %s, %s: %s\n      for example %s\n",
			flag.Code, term.Count(flag.Count, "message"), flag.Meaning, term.Clean(flag.Example.String()))
	}
}
