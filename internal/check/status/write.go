package status

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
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
			row("tap", false, "none: the bridge has not run here, or untap has")
		case t.Consumers == 0:
			row("tap", false, term.Count(t.Depth, "message")+" and no bridge: it fills RabbitMQ's disk until run or untap")
		default:
			row("tap", true, term.Count(t.Depth, "message")+", "+term.Count(t.Consumers, "consumer"))
		}
		row("parked", v.Parked == 0, term.Count(v.Parked, "message"))
		if len(v.Waiting) > 0 {
			row("waiting", false, term.Count(len(v.Waiting), "twin")+" behind after refusing messages; the copies wait on RabbitMQ", v.waitingLines()...)
		}
		if v.Drift == nil {
			row("drift", true, "not checked: the source has no management URL")
		} else {
			row("drift", len(v.Drift) == 0, term.Count(len(v.Drift), "difference"), v.Drift...)
		}
		if lines, roomy := v.limitLines(); len(lines) > 0 {
			row("limits", roomy, "a full tap nacks the publishers, and a full parked queue holds the bridge up", lines...)
		}
		if stages := v.cutOver(); len(stages) > 0 {
			row("stages", len(v.Due) == 0, term.Count(len(stages), "queue")+" not simply mirrored", stages...)
		}
		if len(v.Rebound) > 0 {
			row("rebound", false, term.Count(len(v.Rebound), "moved queue")+" bound again on RabbitMQ; cutover unbinds them", v.Rebound...)
		}
		if len(v.Blind) > 0 {
			row("blind", false, term.Count(len(v.Blind), "interval")+" in which a twin may have missed messages, newest first", v.blindLines()...)
		}
		if len(v.Orphans) > 0 {
			row("orphans", false, term.Count(len(v.Orphans), "twin")+" with no queue; apply --remove-orphans deletes them", v.orphanLines()...)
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
			row("unread", false, term.Count(len(unread), "twin")+" filling with no consumer; a full one's copies then pile up on RabbitMQ (see mirror_ttl)", unread...)
		}
	}
	return out.Flush()
}

func (v *Vhost) cutOver() (lines []string) {
	for _, queue := range slices.Sorted(maps.Keys(v.Stages)) {
		line := queue + ": " + string(v.Stages[queue])
		if slices.Contains(v.Due, queue) {
			lines = append(lines, line+", and a cutover is due")
		} else if v.Stages[queue] != journal.Mirrored {
			lines = append(lines, line)
		}
	}
	return lines
}

func (v *Vhost) blindLines() (lines []string) {
	for _, b := range slices.Backward(v.Blind) {
		to := "now"
		if b.To != nil {
			to = b.To.Format(time.RFC3339)
		}
		lines = append(lines, fmt.Sprintf("%s: %s to %s, since %s", b.Queue, b.From.Format(time.RFC3339), to, b.Cause))
	}
	return lines
}

func (v *Vhost) waitingLines() (lines []string) {
	for _, w := range v.Waiting {
		lines = append(lines, w.Queue+": "+term.Count(w.Messages, "message"))
	}
	return lines
}

func (v *Vhost) orphanLines() (lines []string) {
	for _, o := range v.Orphans {
		lines = append(lines, o.Twin+": "+term.Count(o.Messages, "message")+", "+term.Count(o.Consumers, "consumer"))
	}
	return lines
}
