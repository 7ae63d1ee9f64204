package status

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the status for programs.
func (s *Status) WriteJSON(w io.Writer) error { return term.WriteJSON(w, s) }

// WriteText writes the status for people. The verdict comes last, where a long table leaves it in view.
func (s *Status) WriteText(w io.Writer) error {
	p := printer{bufio.NewWriter(w), term.Detect(w)}
	for i := range s.Vhosts {
		v := &s.Vhosts[i]
		p.line(p.screen.Paint(term.Bold, "vhost "+term.Clean(v.Name)))
		p.table(v)
		p.rabbitMQRows(v)
		p.targetRows(v)
		if len(v.Unseen) > 0 {
			p.row("unseen", false, "not looked at, so no part of the verdict", v.Unseen...)
		}
		p.line("")
	}
	p.verdict(s)
	return p.out.Flush()
}

// shown is how many of a kind a list has, before it says how many more there are.
const shown = 10

type printer struct {
	out    *bufio.Writer
	screen term.Screen
}

func (p printer) line(text string) { fmt.Fprintln(p.out, text) }

func (p printer) row(label string, good bool, text string, details ...string) {
	text = term.Clean(text)
	if !good {
		text = p.screen.Paint(term.Yellow, text)
	}
	fmt.Fprintf(p.out, "  %-8s%s\n", label, text)
	p.list("          ", details)
}

func (p printer) list(indent string, items []string) {
	for _, item := range prose.Lines(items, shown) {
		p.line(indent + "- " + term.Clean(item))
	}
}

func (p printer) rabbitMQRows(v *Vhost) {
	switch t := v.Tap; {
	case t == nil:
		p.row("tap", false, "none")
	case t.Held == nil:
		p.row("tap", true, term.Count(t.Depth, "message")+" and an unseen number that the bridge holds, "+term.Count(t.Consumers, "consumer"))
	default:
		p.row("tap", t.Consumers > 0, term.Count(t.Depth, "message")+", "+term.Count(t.Consumers, "consumer"))
	}
	p.row("parked", v.Parked == 0, term.Count(v.Parked, "message"))
	if len(v.Waiting) > 0 {
		p.row("waiting", false, term.Count(len(v.Waiting), "twin")+" behind after refusing messages; the copies wait on RabbitMQ", v.waitingLines()...)
	}
	if v.Forwarding != nil {
		p.row("replies", !v.Forwarding.isStuck(), v.Forwarding.describe())
	}
	if v.Drift != nil {
		p.row("drift", len(v.Drift) == 0, term.Count(len(v.Drift), "difference"), v.Drift...)
	}
	if len(v.Kept) > 0 {
		p.row("kept", false, "part of the config is not in effect", v.Kept...)
	}
	if lines, roomy := v.limitLines(); len(lines) > 0 {
		p.row("limits", roomy, "a full tap nacks the publishers, and a full parked queue holds the bridge up", lines...)
	}
	if len(v.Blind) > 0 {
		p.row("blind", false, term.Count(len(v.Blind), "interval")+" in which a twin may have missed messages, newest first", v.blindLines()...)
	}
}

func (p printer) targetRows(v *Vhost) {
	if v.Return != nil {
		p.row("return", v.Return.hasConsumers(), v.Return.Name+": "+v.Return.describe())
	}
	if v.ReplyQueue != nil {
		p.row("replies", v.ReplyQueue.hasConsumers(), v.ReplyQueue.Name+": "+v.ReplyQueue.describe())
	}
	for _, dead := range v.CatchAlls {
		if dead.holdsMessages() {
			p.row("dead", false, dead.Name+": "+dead.describe())
		}
	}
	if len(v.Orphans) > 0 {
		p.row("orphans", false, term.Count(len(v.Orphans), "twin")+" with no queue; apply --remove-orphans deletes them", v.orphanLines()...)
	}
	t := v.Target
	if t == nil {
		return
	}
	switch {
	case t.Matches:
		p.row("target", true, "matches the plan")
	case len(t.Differences) == 0:
		p.row("target", false, "has subscriptions that the plan lacks, which stay for producers that have moved")
	default:
		p.row("target", false, "differs from the plan: apply would", t.Differences...)
	}
	var unread []string
	for _, b := range t.Unread {
		unread = append(unread, b.Queue+": "+term.Count(b.Messages, "message"))
	}
	if len(unread) > 0 {
		p.row("unread", false, term.Count(len(unread), "twin")+" filling with no consumer; a full one's copies then pile up on RabbitMQ (see mirror_ttl)", unread...)
	}
}

func (p printer) verdict(s *Status) {
	switch {
	case s.Differs():
		p.line(p.screen.Paint(term.Red, "Messages are not flowing as planned:"))
	case slices.ContainsFunc(s.Vhosts, func(v Vhost) bool { return len(v.Unseen) > 0 }):
		p.line("No problem in what could be seen.")
	default:
		p.line(p.screen.Paint(term.Green, "Messages are flowing as planned."))
	}
	for _, v := range s.Vhosts {
		var codes []Code
		reasons := map[Code][]string{}
		for _, problem := range v.Problems {
			if reasons[problem.Code] == nil {
				codes = append(codes, problem.Code)
			}
			reasons[problem.Code] = append(reasons[problem.Code], fmt.Sprintf("vhost %q: %s", v.Name, problem.Reason))
		}
		for _, code := range codes {
			p.list("  ", reasons[code])
		}
	}
}

func (l Load) describe() string {
	count := func(n *int, noun string) string {
		if n == nil {
			return noun + "s unseen"
		}
		return term.Count(*n, noun)
	}
	if l.isMissing() {
		return "missing"
	}
	return count(l.Messages, "message") + ", " + count(l.Consumers, "consumer")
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
