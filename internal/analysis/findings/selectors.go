package findings

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
)

func (in *inspector) inspectSelector(q *mapper.QueuePlan) {
	if q.SelectorBy == mapper.ByConsumer && q.Selector != "" {
		in.Add(selectorPileUp, queue(q.Name), "the consumers of queue %q must bind with its selector", q.Name).Fix = in.advise.onPileUp(q)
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
