package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Readiness is a yes, or the reasons for a no.
type Readiness struct {
	FormatVersion int      `json:"format_version"`
	Question      string   `json:"question"`
	Ready         bool     `json:"ready"`
	Reasons       []string `json:"reasons"`
}

func newReadiness(e *estate.Estate, question string) (*Readiness, error) {
	if len(e.Config.Source.Nodes) == 0 || e.Config.Source.Management == nil {
		return nil, errors.New(`this needs a config whose source has "urls" and "management"`)
	}
	return &Readiness{FormatVersion: 1, Question: question, Reasons: []string{}}, nil
}

func (r *Readiness) object(format string, args ...any) {
	r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...))
}

func (r *Readiness) objectIn(vhost, format string, args ...any) {
	r.object("vhost %q: %s", vhost, fmt.Sprintf(format, args...))
}

// ProducersMayMove tells whether an exchange's producers may move to the target, in each vhost that has it.
func ProducersMayMove(ctx context.Context, e *estate.Estate, open target.Opener, exchange string) (*Readiness, error) {
	r, err := newReadiness(e, fmt.Sprintf("May the producers of exchange %q move?", exchange))
	if err != nil {
		return nil, err
	}
	asked := false
	for _, p := range e.Plan.Vhosts {
		s, err := look(ctx, e, p, open)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		if _, live := s.Live.Exchange(exchange); !live && s.Plan.Exchange(exchange) == nil {
			continue
		}
		asked = true
		if s.HasOtherTopics(exchange) {
			r.objectIn(p.Name, "the topics that this config gives exchange %q are not those in effect: see the row kept in status", exchange)
		}
		q, err := beginInquiry(ctx, r, s, open, "status")
		if err == nil {
			err = q.askExchange(ctx, exchange)
			q.close()
		}
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
	}
	if !asked {
		return nil, fmt.Errorf("there is no exchange %q", exchange)
	}
	r.Ready = len(r.Reasons) == 0
	return r, nil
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
