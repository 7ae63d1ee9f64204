package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/report/junit"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const (
	// More unchanged queues than this would bury the changes, so people get only their number.
	mostUnchangedListed = 50
	// GitHub takes a comment of 65,536 characters. This much goes to queues, and leaves room for the rest.
	commentRoom = 50_000
)

// nothingChecked keeps a CI system from showing a check of no queue as passed.
var nothingChecked = junit.Suite{Name: "topicbridge", Cases: []junit.Case{{Name: "queues", Failure: "no queue was checked"}}}

func (q comparedQueue) evidence() []string {
	return mapped(q.facts(), func(f fact) string { return fmt.Sprintf("%-*s%s", labelWidth, f.Label, f.Text) })
}

// lists reports whether the formats for people name the queue.
func (c *Comparison) lists(q comparedQueue) bool {
	return !q.plain() || c.Summary[prover.Unchanged] <= mostUnchangedListed
}

func (c *Comparison) outcome() (word string, style term.Style) {
	if c.Passed {
		return "PASS", term.Green
	}
	return "FAIL", term.Red
}

// WriteText writes each change with its evidence, then the outcome.
func (c *Comparison) WriteText(w io.Writer) error {
	screen, out := term.Detect(w), bufio.NewWriter(w)
	for _, v := range c.Vhosts {
		fmt.Fprintln(out, screen.Paint(term.Bold, "vhost "+term.Clean(v.Name)+v.standing()))
		unlisted := 0
		for _, q := range v.Queues {
			if !c.lists(q) {
				unlisted++
				continue
			}
			mark := "ok  "
			if c.fails(q.Change) {
				mark = screen.Paint(term.Red, "FAIL")
			}
			fmt.Fprintf(out, "  %s  %s: %s\n", mark, term.Clean(q.Name), changeInWords(q.Change))
			for _, line := range q.evidence() {
				fmt.Fprintln(out, "        "+term.Clean(line))
			}
		}
		if unlisted > 0 {
			fmt.Fprintf(out, "  ok    %s unchanged\n", term.Count(unlisted, "queue"))
		}
	}
	fmt.Fprintln(out, "\n"+assumptionsLead)
	for _, assumption := range c.Assumptions {
		fmt.Fprintln(out, "  - "+term.Clean(assumption))
	}
	word, style := c.outcome()
	fmt.Fprintf(out, "\n%s  %s\n      %s\n", screen.Paint(style, word), c.tally(), c.conclusion())
	if c.sharesNoVhost() {
		fmt.Fprintln(out, "      "+vhostHint)
	}
	return out.Flush()
}

// WriteJUnit writes a suite for each vhost and a case for each queue.
func (c *Comparison) WriteJUnit(w io.Writer) error {
	var suites []junit.Suite
	for _, v := range c.Vhosts {
		suite := junit.Suite{Name: "vhost " + v.Name}
		for _, q := range v.Queues {
			change := changeInWords(q.Change)
			test := junit.Case{Name: q.Name, Details: strings.Join(append([]string{change}, q.evidence()...), "\n")}
			if c.fails(q.Change) {
				test.Failure = change
			}
			suite.Cases = append(suite.Cases, test)
		}
		suites = append(suites, suite)
	}
	if c.Checked() == 0 {
		suites = append(suites, nothingChecked)
	}
	return junit.Write(w, suites, c.Assumptions)
}

// WriteMarkdown writes a comment for a pull request, with the gravest changes first.
func (c *Comparison) WriteMarkdown(w io.Writer) error {
	m := markdown{bufio.NewWriter(w)}
	word, _ := c.outcome()
	fmt.Fprintf(m, "## Routing check: %s\n\n**%s**\n\n%s.\n", word, prose(c.conclusion()), c.tally())
	if c.sharesNoVhost() {
		fmt.Fprintf(m, "\n%s\n", prose(vhostHint))
	}
	room, omitted := commentRoom, 0
	for _, entry := range c.markdownEntries() {
		if len(entry) > room {
			omitted++
			continue
		}
		room -= len(entry)
		fmt.Fprint(m, entry)
	}
	if omitted > 0 {
		fmt.Fprintf(m, "\nAnd %d more, which the other formats list.\n", omitted)
	}
	fmt.Fprintf(m, "\n<details><summary>Assumptions</summary>\n\n%s\n\n", assumptionsLead)
	for _, assumption := range c.Assumptions {
		fmt.Fprintf(m, "- %s\n", prose(assumption))
	}
	fmt.Fprint(m, "\n</details>\n")
	return m.Flush()
}

func (c *Comparison) markdownEntries() []string {
	byChange := map[prover.Change][]string{}
	var unchanged []string
	for _, v := range c.Vhosts {
		if v.Change != "" {
			byChange[v.Change] = append(byChange[v.Change], fmt.Sprintf("\n### Vhost %s: %s\n", literal(v.Name), v.Change))
		}
		for _, q := range v.Queues {
			name := literal(q.Name)
			if len(c.Vhosts) > 1 {
				name += " in vhost " + literal(v.Name)
			}
			switch {
			case !q.plain():
				byChange[q.Change] = append(byChange[q.Change], q.markdownEntry(name))
			case c.lists(q):
				unchanged = append(unchanged, name)
			}
		}
	}
	entries := slices.Concat(mapped(changesByGravity, func(change prover.Change) []string { return byChange[change] })...)
	if len(unchanged) > 0 {
		entries = append(entries, "\n**Unchanged:** "+strings.Join(unchanged, ", ")+"\n")
	}
	return entries
}

func (q comparedQueue) markdownEntry(name string) string {
	entry := fmt.Sprintf("\n### Queue %s: %s\n\n", name, changeInWords(q.Change))
	for _, f := range q.facts() {
		if f.Label == "old" || f.Label == "new" { // these are about the witness above them
			entry += "  "
		}
		entry += "- " + labelled(f) + "\n"
	}
	return entry
}
