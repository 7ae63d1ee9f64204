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

// lists reports whether the formats for people name the queue.
func (c *Comparison) lists(q comparedQueue) bool {
	return !q.plain() || c.Summary[prover.Unchanged] <= mostUnchangedListed
}

// WriteText writes each change with its evidence, then the outcome.
func (c *Comparison) WriteText(w io.Writer) error {
	list := newChecklist(w)
	for _, v := range c.Vhosts {
		list.vhost(v.Name + v.standing())
		unlisted := 0
		for _, q := range v.Queues {
			if !c.lists(q) {
				unlisted++
				continue
			}
			m := passMark
			if c.fails(q.Change) {
				m = failMark
			}
			list.item(m, q.Name+": "+changeInWords(q.Change), q.facts()...)
		}
		if unlisted > 0 {
			list.item(passMark, term.Count(unlisted, "queue")+" unchanged")
		}
	}
	remarks := []string{c.conclusion()}
	if c.sharesNoVhost() {
		remarks = append(remarks, vhostHint)
	}
	return list.conclude(c.Assumptions, c.Passed, c.tally(), remarks)
}

// WriteJUnit writes a suite for each vhost and a case for each queue.
func (c *Comparison) WriteJUnit(w io.Writer) error {
	var suites []junit.Suite
	for _, v := range c.Vhosts {
		suite := junit.Suite{Name: "vhost " + v.Name}
		for _, q := range v.Queues {
			change := changeInWords(q.Change)
			test := junit.Case{Name: q.Name, Details: withEvidence(change, q.facts())}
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
	fmt.Fprintf(m, "## Routing check: %s\n\n**%s**\n\n%s.\n", outcomeWord(c.Passed), sentence(c.conclusion()), c.tally())
	if c.sharesNoVhost() {
		fmt.Fprintf(m, "\n%s\n", sentence(vhostHint))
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
		fmt.Fprintf(m, "\n…%s, which the other formats list.\n", andMore(omitted, "change"))
	}
	fmt.Fprintf(m, "\n<details><summary>Assumptions</summary>\n\n%s\n\n", assumptionsLead)
	for _, assumption := range c.Assumptions {
		fmt.Fprintf(m, "- %s\n", sentence(assumption))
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
