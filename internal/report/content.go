package report

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// This file holds the wording that the formats for people share. Nothing in it
// is escaped: each format does that in its own way.

const assumptionsLead = "The verdicts hold for every message, assuming that:"

// The categories of a Summary that are not verdicts.
const (
	unbound = "unbound"
	skipped = "skipped"
)

// tally counts the queues of one verdict, or of one readiness.
type tally struct {
	Category string
	Count    int
	Meaning  string
}

// tallies lists the categories that have queues.
func (s Summary) tallies() (tallies []tally) {
	for _, t := range []tally{
		{"exact", s.Exact, "bindings move as they are"},
		{"bridged", s.Bridged, "some messages need the bridge"},
		{"differs", s.Differs, "would get the wrong messages"},
		{"unknown", s.Unknown, "could not be proved"},
		{unbound, s.Unbound, "no bindings to compare"},
		{skipped, s.Skipped, "not provisioned"},
	} {
		if t.Count > 0 {
			tallies = append(tallies, t)
		}
	}
	return tallies
}

func (s Summary) String() string {
	parts := mapped(s.tallies(), func(t tally) string {
		if t.Category == unbound {
			return fmt.Sprint(t.Count, " without bindings")
		}
		return fmt.Sprint(t.Count, " ", t.Category)
	})
	return strings.TrimSuffix(term.Count(s.Queues, "queue")+": "+strings.Join(parts, ", "), ": ")
}

// category is where a Summary counts the queue.
func (q *Queue) category() string {
	var s Summary
	s.count(q)
	return s.tallies()[0].Category
}

func (r *Report) scope() string {
	return term.Count(r.Summary.Queues, "queue") + " in " + term.Count(len(r.Vhosts), "vhost")
}

// fact is a labelled line about an object.
type fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	// Literal text is a name or a value, not a sentence.
	Literal bool `json:"literal,omitempty"`
}

func (b Binding) label() string {
	return explain.BindingLabel(amqpside.Binding{RoutingKey: b.RoutingKey, Arguments: b.Arguments})
}

func (b Binding) describe() string { return b.Source + " " + b.label() }

func describeBindings(bindings []Binding) []string { return mapped(bindings, Binding.describe) }

// attractors are what stands in for the queue's bindings on the target.
func (q *Queue) attractors() []string {
	lines := append([]string{}, q.Subscriptions...)
	if q.Selector != "" {
		lines = append(lines, fmt.Sprintf("selector (by %s): %s", q.SelectorBy, q.Selector))
	}
	return lines
}

// facts tells how to reach the twin, and what becomes of the queue's settings.
func (q *Queue) facts() (facts []fact) {
	switch {
	case q.Mode == mapper.Skip: // it has no twin to name
	case q.SelectorBy == mapper.ByEndpoint:
		facts = append(facts, fact{"twin", "topic endpoint " + q.Endpoint, true})
	case q.Endpoint != q.Name:
		facts = append(facts, fact{"twin", q.Endpoint, true}, fact{"topic", q.Topic, true})
	default:
		facts = append(facts, fact{"topic", q.Topic, true})
	}
	for _, s := range q.Settings {
		facts = append(facts, fact{Label: "setting", Text: s.describe()})
	}
	for _, note := range q.Notes {
		facts = append(facts, fact{Label: "note", Text: note})
	}
	return facts
}

// standing is the verdict, or what a queue has in its place.
func (q *Queue) standing() string {
	switch {
	case q.Mode == mapper.Skip:
		return "skipped"
	case q.Unbound():
		return "exact (no bindings)"
	case q.Verdict == prover.Exact && q.Unseen != "":
		return "exact (for its bindings only)"
	case q.Verdict == prover.Exact && len(q.OutsidePromise) > 0:
		return "exact (for promised keys only)"
	default:
		return string(q.Verdict)
	}
}

// evidence is what the verdict rests on, and what it leaves out.
func (q *Queue) evidence() (facts []fact) {
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				facts = append(facts, fact{Label: label, Text: text})
			}
		}
	}
	add("limit", q.Limit)
	if w := q.Witness; w != nil {
		add(string(w.Difference), w.String())
		add("RabbitMQ", w.RabbitMQ)
		add("target", w.Target)
	}
	add("because", q.Reason)
	add("unseen", q.Unseen)
	add("omitted", q.OutsidePromise...)
	add("fix", q.Advice...)
	return facts
}

func (s Setting) describe() string {
	text := fmt.Sprintf("%s=%s (%s)", s.Name, s.Value, s.From)
	switch {
	case s.Becomes == "":
		return text + " has no counterpart: see the findings"
	case s.Deferred:
		return text + " becomes " + s.Becomes + " once the queue leaves mirror mode"
	default:
		return text + " becomes " + s.Becomes
	}
}

func (u User) facts() []fact {
	facts := []fact{{"username", u.Username, true}, {"profile", u.Profile, true}}
	grant := func(label string, topics []string) {
		if len(topics) == 0 {
			facts = append(facts, fact{Label: label, Text: "nothing"})
		}
		for _, topic := range topics {
			facts = append(facts, fact{label, topic, true})
		}
	}
	grant("publish", u.Publish)
	grant("subscribe", u.Subscribe)
	if u.Consume {
		return append(facts, fact{Label: "consume", Text: "yes"})
	}
	return append(facts, fact{Label: "consume", Text: "no"})
}

// withoutRepeats blanks each label that is the same as the one above it.
func withoutRepeats(facts []fact) []fact {
	previous := ""
	return mapped(facts, func(f fact) fact {
		if f.Label == previous {
			f.Label = ""
		} else {
			previous = f.Label
		}
		return f
	})
}
