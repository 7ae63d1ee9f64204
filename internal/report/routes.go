package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteRoutesJSON writes one answer a line.
func WriteRoutesJSON(w io.Writer, answers []explain.Answer) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, a := range answers {
		if err := encoder.Encode(a); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteRoutesText writes each answer with the bindings and subscriptions behind it.
func WriteRoutesText(w io.Writer, answers []explain.Answer) error {
	out := bufio.NewWriter(w)
	for i, a := range answers {
		if i > 0 {
			fmt.Fprintln(out)
		}
		for _, line := range a.Lines() {
			fmt.Fprintln(out, term.Clean(line))
		}
	}
	return out.Flush()
}
