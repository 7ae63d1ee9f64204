package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
)

func destination(b amqpside.Binding) Object {
	if b.ToExchange {
		return exchange(b.Destination)
	}
	return queue(b.Destination)
}

func (in *inspector) inspectBindings() {
	type ends struct {
		source string
		to     Object
	}
	parallel := map[ends][]amqpside.Binding{}
	var order []ends
	for _, b := range in.plan.Source.Bindings {
		e := ends{b.Source, destination(b)}
		switch _, hasSource := in.plan.Source.Exchange(b.Source); {
		case isExtraTap(b):
			continue
		case !hasSource:
			in.Add(danglingBinding, e.to, "binding %q to %s %q comes from exchange %q, which is not declared", b.RoutingKey, e.to.Kind, e.to.Name, b.Source)
			continue
		case !in.plan.Router.Connects(b):
			in.Add(danglingBinding, e.to, "binding %q from exchange %q leads to %s %q, which is not declared", b.RoutingKey, b.Source, e.to.Kind, e.to.Name)
			continue
		case kindOf(in.plan, b.Source) == amqpside.Headers && len(b.HeadersMatch().Conditions) == 0 && !in.plan.Source.BlankBindingArguments:
			in.Add(headersNoConditions, e.to, "the binding from headers exchange %q to %s %q has no conditions", b.Source, e.to.Kind, e.to.Name)
		}
		if parallel[e] == nil {
			order = append(order, e)
		}
		parallel[e] = append(parallel[e], b)
	}
	for _, e := range order {
		if x, _ := in.plan.Source.Exchange(e.source); x.Modelled() && len(parallel[e]) > 1 {
			in.findRedundant(parallel[e], x.RoutesAs())
		}
	}
}

// findRedundant looks among bindings with the same ends for one that another makes needless.
func (in *inspector) findRedundant(bindings []amqpside.Binding, kind amqpside.ExchangeType) {
	sets := make([]keys.Set, len(bindings))
	var wide []int
	for i, b := range bindings {
		sets[i] = keys.Of(b, kind)
		if len(wide) < maxWildcards && isWide(b, kind, sets[i]) {
			wide = append(wide, i)
		}
	}
	seen := map[string]int{}
	redundant := make([]bool, len(bindings))
	for i, b := range bindings {
		meaning := b.RoutingKey
		if kind == amqpside.Headers {
			meaning = amqpside.MarshalValue(b.Arguments)
		}
		by, found := seen[meaning]
		if k := slices.IndexFunc(wide, func(j int) bool { return j != i && !redundant[j] && sets[j].Covers(sets[i]) }); !found && k >= 0 {
			by, found = wide[k], true
		}
		redundant[i] = found
		if !found {
			seen[meaning] = i
			continue
		}
		to := destination(b)
		in.Add(redundantBinding, to, "binding %q from exchange %q to %s %q is covered by binding %q", b.RoutingKey, b.Source, to.Kind, to.Name, bindings[by].RoutingKey)
	}
}
