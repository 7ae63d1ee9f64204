package reconcile

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/check/column"
	"github.com/topicbridge/topicbridge/internal/report/junit"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the whole receipt.
func (r *Receipt) WriteJSON(w io.Writer) error { return term.WriteJSON(w, r) }

// WriteText writes a line for each queue.
func (r *Receipt) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, v := range r.Vhosts {
		v.writeText(out)
		fmt.Fprintln(out)
	}
	for _, assumption := range r.Assumptions {
		fmt.Fprintln(out, assumption)
	}
	fmt.Fprintln(out, r.summary())
	return out.Flush()
}

func (v Vhost) writeText(out io.Writer) {
	fmt.Fprintf(out, "vhost %s\n", term.Clean(v.Name))
	for _, fact := range v.facts() {
		fmt.Fprintf(out, "  %s\n", term.Clean(fact))
	}
	for _, problem := range v.Problems {
		fmt.Fprintf(out, "  ! %s\n", problem)
	}
	const row = "  %s  %-9s %9s %9s  %s\n"
	names := column.For(v.Queues, func(q Queue) string { return q.Name })
	fmt.Fprintf(out, "\n"+row, names.Heading(), "STAGE", "ROUTED", "TWIN TOOK", "VERDICT")
	// What needs attention comes last, where a long receipt ends.
	for _, q := range slices.SortedStableFunc(slices.Values(v.Queues), func(a, b Queue) int { return a.Verdict.rank() - b.Verdict.rank() }) {
		fmt.Fprintf(out, row, names.Cell(q.Name), q.Stage, countText(q.Routed), countText(q.Taken), q.verdictText())
		for _, detail := range q.details() {
			fmt.Fprintf(out, "      %s\n", strings.Join(term.Wrap(term.Clean(detail), 100), "\n        "))
		}
	}
}

func (v Vhost) facts() []string {
	facts := []string{
		fmt.Sprintf("RabbitMQ  %s, version %s, at %s", v.RabbitMQ.Cluster, v.RabbitMQ.Version, v.RabbitMQ.API),
		fmt.Sprintf("target    Message VPN %s at %s", v.Target.VPN, v.Target.API),
	}
	if v.From.IsZero() {
		return facts
	}
	length := v.To.Sub(v.From).Round(100 * time.Millisecond)
	return append(facts,
		fmt.Sprintf("window    %s to %s (%s)", v.From.Format(time.RFC3339), v.To.Format(time.RFC3339), length),
		"tap       "+v.Tap.String(), "parked    "+v.Parked.String())
}

func (b Backlog) String() string {
	return fmt.Sprintf("%d at the start, %d at the end", b.AtStart, b.AtEnd)
}

func countText(count *int64) string {
	if count == nil {
		return "-"
	}
	return strconv.FormatInt(*count, 10)
}

func (v Verdict) rank() int {
	switch {
	case v == NoTraffic:
		return 0
	case v.passes():
		return 1
	default:
		return 2
	}
}

func (v Verdict) words() string { return strings.ReplaceAll(string(v), "-", " ") }

func (q Queue) verdictText() string {
	switch {
	case q.Verdict == WithinTolerance:
		return fmt.Sprintf("within tolerance of ±%d", q.Tolerance)
	case q.Verdict.passes():
		return q.Verdict.words()
	case q.Difference == 0:
		return strings.ToUpper(q.Verdict.words())
	default:
		return fmt.Sprintf("%s: at least %d", strings.ToUpper(q.Verdict.words()), q.Difference)
	}
}

func (q Queue) details() []string {
	details := slices.Clone(q.Reasons)
	if q.Waiting != (Backlog{}) {
		details = append(details, "waiting for it: "+q.Waiting.String())
	}
	for _, m := range q.Messages {
		details = append(details, m.String())
	}
	return details
}

func (m Message) String() string {
	kind := "missing"
	if m.Routed == 0 {
		kind = "not routed"
	} else if m.Taken > m.Routed {
		kind = "doubled"
	}
	text := fmt.Sprintf("%s: exchange %q, key %q", kind, m.Exchange, m.RoutingKey)
	if m.MessageID != "" {
		text += fmt.Sprintf(", id %q", m.MessageID)
	}
	if m.CorrelationID != "" {
		text += fmt.Sprintf(", correlation id %q", m.CorrelationID)
	}
	return fmt.Sprintf("%s, %s, at %s (routed %d, taken %d)", text, term.Count(m.Size, "byte"), m.FirstSeen.Format("15:04:05.000Z"), m.Routed, m.Taken)
}

const nothingRouted = "Nothing was routed in the window, so there was nothing to compare."

func (r *Receipt) summary() string {
	counts, problems := map[Verdict]int{}, 0
	for _, v := range r.Vhosts {
		problems += len(v.Problems)
		for _, q := range v.Queues {
			counts[q.Verdict]++
		}
	}
	var parts []string
	for _, verdict := range []Verdict{Missing, Extra, Behind, CannotTell, Exact, WithinTolerance, NoTraffic} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdict.words()))
		}
	}
	queues := "Queues: " + strings.Join(parts, ", ") + "."
	switch {
	case problems > 0:
		return fmt.Sprintf("FAIL. %s The bridge has %s.", queues, term.Count(problems, "problem"))
	case r.hasFault():
		return "FAIL. " + queues
	case !r.hasMatch():
		return "CANNOT TELL. " + nothingRouted + " " + queues
	default:
		return "PASS. " + queues
	}
}

// WriteJUnit writes a case for each queue, and one for each vhost's bridge. A queue with no traffic is skipped.
func (r *Receipt) WriteJUnit(w io.Writer) error {
	var suites []junit.Suite
	for _, v := range r.Vhosts {
		shared := junit.Case{Name: "(bridge)", Failure: strings.Join(v.Problems, "; "), Details: cleanLines(v.facts()), Skipped: v.From.IsZero()}
		if !r.hasFault() && !r.hasMatch() {
			shared.Failure = nothingRouted
		}
		suite := junit.Suite{Name: term.Clean(v.Name), Cases: []junit.Case{shared}}
		for _, q := range v.Queues {
			counts := fmt.Sprintf("routed %s, twin took %s: %s", countText(q.Routed), countText(q.Taken), q.verdictText())
			c := junit.Case{Name: term.Clean(q.Name), Details: cleanLines(append([]string{counts}, q.details()...)), Skipped: q.Verdict == NoTraffic}
			if !q.Verdict.passes() {
				c.Failure = q.verdictText()
			}
			suite.Cases = append(suite.Cases, c)
		}
		suites = append(suites, suite)
	}
	return junit.Write(w, suites, r.Assumptions)
}

func cleanLines(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(term.Clean(line) + "\n")
	}
	return text.String()
}
