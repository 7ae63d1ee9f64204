package findings

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
)

// Findings about the twins that filter by selector.
var (
	SelectorPileUp = kind("selector-pile-up", Warning, "The twin's consumer filters by a selector, in place of the queue's headers bindings.",
		"Messages that the selector does not match pile up in the twin. So once it is moved it cannot be rolled back, and status --ready off says No.",
		"Before it is moved, put the headers into the topic with a topic template. Until then, give the twin a TTL.")
	TopicEndpoint = kind("topic-endpoint", Info, "The twin is a topic endpoint: a kind of Solace queue that has one subscription, and keeps only what its selector matches.",
		"A topic endpoint cannot be sent to by name, so the queue cannot be cut over or rolled back.",
		`While it is mirrored, put the headers into the topic with a topic template, or set selector_by = "bridge".`)
)

// LimitOf returns the kind of finding whose consequence limits a twin's migration, or nil.
func LimitOf(q *mapper.QueuePlan) *Kind {
	switch {
	case q.Mode == mapper.Skip:
		return nil
	case q.SelectorBy == mapper.ByEndpoint:
		return TopicEndpoint
	case q.ConsumerSelects():
		return SelectorPileUp
	default:
		return nil
	}
}

func (in *inspector) inspectSelector(q *mapper.QueuePlan) {
	switch LimitOf(q) {
	case SelectorPileUp:
		in.advise.onSelecting(in.Add(SelectorPileUp, queue(q.Name), "the consumers of queue %q must bind with its selector", q.Name), q)
	case TopicEndpoint:
		in.advise.onSelecting(in.Add(TopicEndpoint, queue(q.Name), "the twin of queue %q is a topic endpoint", q.Name), q)
	}
	if disputed := disputedOperators(q.Selector); len(disputed) > 0 {
		in.Add(selectorDialect, queue(q.Name), "the selector of queue %q uses %s", q.Name, strings.Join(disputed, " and "))
	}
}

// disputedOperators lists those of a selector whose result brokers disagree on. The planner writes none.
func disputedOperators(text string) (operators []string) {
	e, err := selector.Parse(text)
	if err != nil { // it is empty: planning has refused any other
		return nil
	}
	note := func(used bool, operator string) {
		if used && !slices.Contains(operators, operator) {
			operators = append(operators, operator)
		}
	}
	selector.Walk(e, func(node selector.Expr) {
		switch node := node.(type) {
		case selector.Comparison:
			note(node.Operator == selector.NotEqual, "<>")
		case selector.Arithmetic:
			note(node.Operator == selector.Divide, "/")
		case selector.Not:
			note(true, "NOT")
		case selector.Between:
			note(node.Negated, "NOT")
		case selector.In:
			note(node.Negated, "NOT")
		case selector.Like:
			note(node.Negated, "NOT")
		}
	})
	return operators
}
