package status

import (
	"bufio"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the status for programs.
func (s *Status) WriteJSON(w io.Writer) error { return term.WriteJSON(w, s) }

// WriteText writes the status for people.
func (s *Status) WriteText(w io.Writer) error {
	const shown = 10
	screen, out := term.Detect(w), bufio.NewWriter(w)
	row := func(label string, good bool, text string, details ...string) {
		if !good {
			text = screen.Paint(term.Yellow, text)
		}
		fmt.Fprintf(out, "  %-8s%s\n", label, text)
		if len(details) > shown {
			details = append(details[:shown:shown], fmt.Sprintf("and %d more", len(details)-shown))
		}
		for _, detail := range details {
			fmt.Fprintf(out, "          - %s\n", term.Clean(detail))
		}
	}
	for _, v := range s.Vhosts {
		fmt.Fprintln(out, screen.Paint(term.Bold, "vhost "+term.Clean(v.Name)))
		switch t := v.Tap; {
		case t == nil:
			row("tap", false, "none: the bridge has not run here")
		case t.Consumers == 0:
			row("tap", false, term.Count(t.Depth, "message")+" and no bridge: it fills RabbitMQ's disk until run or untap")
		default:
			row("tap", true, term.Count(t.Depth, "message")+", "+term.Count(t.Consumers, "consumer"))
		}
		row("parked", v.Parked == 0, term.Count(v.Parked, "message"))
		if v.Drift == nil {
			row("drift", true, "not checked: the source has no management URL")
		} else {
			row("drift", len(v.Drift) == 0, term.Count(len(v.Drift), "difference"), v.Drift...)
		}
		switch t := v.Target; {
		case t == nil:
			row("target", true, "not checked: no SEMP is configured")
			continue
		case t.Matches:
			row("target", true, "matches the plan")
		default:
			row("target", false, "differs from the plan: apply would", t.Differences...)
		}
		var unread []string
		for _, b := range v.Target.Unread {
			unread = append(unread, b.Queue+": "+term.Count(b.Messages, "message"))
		}
		if len(unread) > 0 {
			row("unread", false, term.Count(len(unread), "twin")+" filling with no consumer; a full one stalls the tap (see mirror_ttl)", unread...)
		}
	}
	return out.Flush()
}
