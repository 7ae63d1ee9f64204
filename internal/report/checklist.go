package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/junit"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// nothingChecked keeps a CI system from showing a check of no queue as passed.
var nothingChecked = junit.Suite{Name: "topicbridge", Cases: []junit.Case{{Name: "queues", Failure: "no queue was checked"}}}

// mark is how one queue has come out of a check.
type mark string

const (
	passMark mark = "ok  "
	failMark mark = "FAIL"
	noMark   mark = "    "
)

// checklist writes a check of each queue for a terminal. It wraps nothing, so that a log can be searched.
type checklist struct {
	*bufio.Writer
	screen term.Screen
}

func newChecklist(w io.Writer) checklist { return checklist{bufio.NewWriter(w), term.Detect(w)} }

func (c checklist) vhost(title string) {
	fmt.Fprintln(c, c.screen.Paint(term.Bold, "vhost "+term.Clean(title)))
}

func (c checklist) item(m mark, text string, evidence ...fact) {
	shown := string(m)
	if m == failMark {
		shown = c.screen.Paint(term.Red, shown)
	}
	fmt.Fprintf(c, "  %s  %s\n", shown, term.Clean(text))
	for _, f := range evidence {
		fmt.Fprintln(c, "        "+term.Clean(f.line()))
	}
}

// conclude ends the list with the outcome, and remarks on it.
func (c checklist) conclude(assumptions []string, passed bool, tally string, remarks []string) error {
	fmt.Fprintln(c, "\n"+assumptionsLead)
	for _, assumption := range assumptions {
		fmt.Fprintln(c, "  - "+term.Clean(assumption))
	}
	style := term.Red
	if passed {
		style = term.Green
	}
	fmt.Fprintf(c, "\n%s  %s\n", c.screen.Paint(style, outcomeWord(passed)), tally)
	for _, remark := range remarks {
		fmt.Fprintln(c, "      "+term.Clean(remark))
	}
	return c.Flush()
}

func outcomeWord(passed bool) string {
	if passed {
		return "PASS"
	}
	return "FAIL"
}

func (f fact) line() string { return fmt.Sprintf("%-*s%s", labelWidth, f.Label, f.Text) }

// withEvidence is a queue's result as lines of plain text.
func withEvidence(result string, evidence []fact) string {
	return strings.Join(append([]string{result}, mapped(evidence, fact.line)...), "\n")
}
