package mapper

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/selector"
	"github.com/topicbridge/topicbridge/topicside"
)

const endpointWithoutTopic = "a topic endpoint takes nothing by name, and a topic template can leave the queue's messages without a topic"

// planSelectors gives each headers-bound queue its selector, and decides who
// applies it.
func (p *VhostPlan) planSelectors(g *graph) {
	upstream := g.upstream()
	levels := g.headerLevels(upstream)
	for i, bindings := range g.headersBoundQueues() {
		q := &p.Queues[i]
		needed := bindings
		if q.Options.Selector == nil {
			needed = beyondLevels(bindings, levels)
		}
		exchange, matches := conditionalMatches(g, needed)
		if len(matches) == 0 {
			continue
		}
		by, err := q.Options.selectorBy(), errors.New("it has conditions on several headers exchanges")
		if exchange != "" {
			q.Selector, err = p.selectorFor(matches)
		}
		switch {
		case err != nil:
			q.SelectorProblem = err.Error()
		case slices.ContainsFunc(bindings, func(b link) bool { return b.Source != exchange }):
			q.SelectorProblem = "the selector would also filter what other exchanges send to the queue"
		case by == ByEndpoint && p.Exchange(exchange).mayLackATopic():
			q.SelectorProblem = endpointWithoutTopic
		case by == ByEndpoint && !p.suitsTopicEndpoint(exchange, upstream):
			q.SelectorProblem = "a topic endpoint has one subscription, and exchange-to-exchange routing gives this queue several topics"
		case by != "" && q.Mode != Drain:
			q.SelectorBy = by
		}
	}
}

// beyondLevels leaves out the bindings on each exchange where header levels tell all that they read.
func beyondLevels(bindings []link, levels map[string][]string) []link {
	if len(levels) == 0 {
		return bindings
	}
	untold := map[string]bool{}
	for _, b := range bindings {
		names := levels[b.Source]
		isNoLevel := func(c amqpside.Condition) bool { return !slices.Contains(names, c.Name) }
		if len(names) == 0 || slices.ContainsFunc(b.HeadersMatch().Conditions, isNoLevel) {
			untold[b.Source] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(bindings), func(b link) bool { return !untold[b.Source] })
}

// mayLackATopic reports whether a template leaves some messages with no legal topic:
// those that break its promise, or have long keys or header values.
func (x *ExchangePlan) mayLackATopic() bool {
	return !x.HasTopics() || x.Templated() && (x.Layout.Key != nil || x.Keyed || x.Layout.Has(HeaderLevel))
}

func (p *VhostPlan) suitsTopicEndpoint(exchange string, upstream reach.Graph[string]) bool {
	x := p.Exchange(exchange)
	return !x.Keyed && len(upstream[exchange]) == 0 && p.Router.IsEntry(exchange) && topicside.Fits(x.Topic)
}

// conditionalMatches returns the conditions that decide about a queue, and the
// headers exchange they are on, or "" if they are on several.
func conditionalMatches(g *graph, bindings []link) (exchange string, matches []amqpside.HeadersMatch) {
	takesAll := map[string]bool{}
	for _, b := range bindings {
		if g.exchanges[b.Source].RoutesAs() != amqpside.Headers {
			takesAll[b.Source] = true
		} else if m := b.HeadersMatch(); len(m.Conditions) == 0 && !m.Any {
			takesAll[b.Source] = true
		}
	}
	for _, b := range bindings {
		if takesAll[b.Source] {
			continue
		}
		if m := b.HeadersMatch(); len(m.Conditions) > 0 {
			if len(matches) == 0 {
				exchange = b.Source
			} else if exchange != b.Source {
				exchange = ""
			}
			matches = append(matches, m)
		}
	}
	return exchange, matches
}

// selectorFor writes the selector of any of the matches. An error tells why it
// is not exact; the text is then the nearest there is, or empty.
func (p *VhostPlan) selectorFor(matches []amqpside.HeadersMatch) (text string, inexact error) {
	var alternatives selector.Or
	seen := map[string]bool{}
	add := func(e selector.Expr) {
		if text := e.String(); !seen[text] {
			seen[text] = true
			alternatives = append(alternatives, e)
		}
	}
	for _, m := range matches {
		var tests selector.And
		for _, c := range m.Conditions {
			test, err := p.selectorTest(c)
			if test == nil {
				return "", err
			}
			tests = append(tests, test)
			if inexact == nil {
				inexact = err
			}
		}
		if m.Any || len(tests) == 1 {
			for _, test := range tests {
				add(test)
			}
		} else {
			add(tests)
		}
	}
	text = alternatives.String()
	if len(text) > topicside.MaxSelectorBytes {
		return "", fmt.Errorf("the selector would have %d bytes, and Solace takes %d", len(text), topicside.MaxSelectorBytes)
	}
	return text, inexact
}

func (p *VhostPlan) selectorTest(c amqpside.Condition) (test selector.Expr, inexact error) {
	name := selector.Identifier(selectorName(c.Name))
	if c.Name == "BCC" {
		return nil, errors.New("RabbitMQ hides the BCC header from headers exchanges")
	}
	test = selector.Comparison{Left: name, Operator: selector.Equal, Right: selector.Literal{Value: c.Value}}
	switch v := c.Value.(type) {
	case nil:
		return selector.IsNull{Name: name, Negated: true}, nil
	case bool:
		return test, nil
	case int64, float64:
		return test, fmt.Errorf("header %q is compared with a number, and a selector cannot tell numeric types apart as RabbitMQ does: 1, 1.0 and timestamp 1", c.Name)
	case string:
		switch {
		case v == "undefined":
			return test, fmt.Errorf(`header %q is compared with "undefined", which is also how a void argument is exported`, c.Name)
		case utf8.ValidString(v) && !strings.Contains(v, "\x00") && !strings.HasPrefix(v, amqpside.TaggedPrefix):
			return test, nil
		}
	}
	return nil, fmt.Errorf("a selector has no literal for the value of header %q", c.Name)
}
