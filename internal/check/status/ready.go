package status

import (
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// Readiness is a yes, or the reasons for a no.
type Readiness struct {
	FormatVersion int      `json:"format_version"`
	Question      string   `json:"question"`
	Ready         bool     `json:"ready"`
	Reasons       []string `json:"reasons"`
}

func newReadiness(e *estate.Estate, question string) (*Readiness, error) {
	if err := e.Config.Source.NeedManagement(); err != nil {
		return nil, err
	}
	return &Readiness{FormatVersion: 1, Question: question, Reasons: []string{}}, nil
}

func (r *Readiness) object(format string, args ...any) {
	r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...))
}

func (r *Readiness) objectIn(vhost, format string, args ...any) {
	r.object("vhost %q: %s", vhost, fmt.Sprintf(format, args...))
}

// WriteJSON writes the answer for programs.
func (r *Readiness) WriteJSON(w io.Writer) error { return term.WriteJSON(w, r) }

// WriteText writes the answer for people.
func (r *Readiness) WriteText(w io.Writer) error {
	var text strings.Builder
	if r.Ready {
		fmt.Fprintln(&text, term.Clean(r.Question), "Yes.")
	} else {
		fmt.Fprintln(&text, term.Clean(r.Question), "No:")
	}
	for _, reason := range r.Reasons {
		fmt.Fprintln(&text, "  -", term.Clean(reason))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Differs reports whether the answer is no.
func (r *Readiness) Differs() bool { return !r.Ready }
