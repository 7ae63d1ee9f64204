package mapper

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// region is a set of routing keys: those of one pattern, less the exceptions.
type region struct {
	keys   pattern
	except []pattern // each within keys
}

// narrow returns the part of r within keys and outside the further exceptions.
func (r region) narrow(keys pattern, further []pattern, b *budget) (region, bool) {
	keys, ok := intersect(r.keys, keys)
	if !ok || keys.impossible() || !b.spend(4+len(r.except)+len(further)) {
		return region{}, false
	}
	part := region{keys: keys}
	for _, exception := range slices.Concat(r.except, further) {
		if inside, ok := intersect(exception, keys); ok && !inside.impossible() {
			part.except = append(part.except, inside)
		}
	}
	if len(part.except) == 0 {
		return part, true
	}
	part.except = minimise(part.except, b)
	return part, b.spend(8*len(part.except)) && !newPatternSet(part.except).covers(keys, b)
}

// junction is an exchange as patterns.
type junction struct {
	outlets []outlet
	index   patternSet // of the outlets' keys
	// alternate is empty unless the keys that go there can be told for certain:
	// those that no outlet has and that are not in unsure.
	alternate string
	unsure    []pattern
	// expands is set if the outlets depend on how long a key may be.
	expands bool
}

// outlet is a set of keys that a binding passes whatever the headers are, or
// subject to the selector of its queue.
type outlet struct {
	keys    pattern
	binding *amqpside.Binding
}

// flattener follows keys from the exchange they are published to, through
// bindings and alternate exchanges, to the queues.
type flattener struct {
	*graph
	junctions map[junctionKey]*junction
	budget    budget
	// expanded is set if the last flattening met a junction that expands.
	expanded bool
}

type junctionKey struct {
	exchange    string
	maxKeyWords int
}

func (f *flattener) junction(exchange string, maxKeyWords int) *junction {
	key := junctionKey{exchange, maxKeyWords}
	if f.junctions[key] == nil {
		f.junctions[key] = f.newJunction(f.exchanges[exchange], maxKeyWords)
	}
	return f.junctions[key]
}

func (f *flattener) newJunction(x amqpside.Exchange, promisedWords int) *junction {
	j := new(junction)
	if !x.Modelled() {
		return j
	}
	maxWords := promisedWords
	if maxWords == 0 {
		maxWords = DefaultMaxKeyWords
	}
	j.alternate = f.plan.Router.Alternate(x.Name)
	bindings := f.bindingsFrom[x.Name]
	for i := range bindings {
		patterns, covered := bindingPatterns(x.RoutesAs(), bindings[i], maxWords)
		j.expands = j.expands || covered != coversAll && x.RoutesAs() == amqpside.Topic
		if covered == coversSome && f.selects(bindings[i]) {
			patterns = allKeys
		}
		for _, p := range patterns {
			j.index.add(p, len(j.outlets))
			j.outlets = append(j.outlets, outlet{p, &bindings[i]})
		}
		switch {
		case !f.budget.spend(len(patterns)):
			return new(junction)
		case covered == coversSome:
			j.alternate = ""
		case covered == coversShortKeys && promisedWords == 0:
			j.unsure = []pattern{pattern{}.withAnyWords(maxWords).with(moreWords)}
		}
	}
	return j
}

// selects reports whether a selector on the target applies the binding's conditions.
func (f *flattener) selects(b amqpside.Binding) bool {
	q, hasTwin := f.queues[b.Destination]
	return hasTwin && !b.ToExchange && (f.plan.Queues[q].SelectorBy != ByBridge || f.plan.Queues[q].borrowsSubscriptions())
}

func bindingPatterns(t amqpside.ExchangeType, b amqpside.Binding, maxWords int) ([]pattern, coverage) {
	switch t {
	case amqpside.Direct:
		return []pattern{literalPattern(b.RoutingKey)}, coversAll
	case amqpside.Topic:
		return topicPatterns(b.RoutingKey, maxWords)
	case amqpside.Headers:
		if match := b.HeadersMatch(); len(match.Conditions) > 0 {
			return nil, coversSome
		} else if match.Any {
			return nil, coversAll
		}
	default:
	}
	return allKeys, coversAll
}

// arrival is a region of keys reaching an exchange.
type arrival struct {
	exchange string
	region
}

// flatten returns, by queue, regions of the keys that reach it from an exchange.
func (f *flattener) flatten(entry string, maxKeyWords int) map[int][]region {
	f.expanded = false
	reached := map[int][]region{}
	var pending []arrival
	plain := map[string]*patternSet{}
	excepted := map[string]bool{}
	arrive := func(exchange string, r region) { // once only, so that cycles end
		if plain[exchange] == nil {
			plain[exchange] = new(patternSet)
		}
		switch {
		case plain[exchange].covers(r.keys, &f.budget):
			return
		case len(r.except) == 0:
			plain[exchange].add(r.keys, 0)
		default:
			id := fmt.Sprintf("%q%q%q", exchange, r.keys, r.except)
			if excepted[id] {
				return
			}
			excepted[id] = true
		}
		pending = append(pending, arrival{exchange, r})
	}

	for _, keys := range allKeys {
		arrive(entry, region{keys: keys})
	}
	for ; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		j := f.junction(at.exchange, maxKeyWords)
		f.expanded = f.expanded || j.expands
		overlapping := j.index.overlapping(nil, at.keys, &f.budget)
		if f.budget.exhausted() {
			break // the list may be short, and a missing exception would over-deliver
		}
		slices.Sort(overlapping)
		matched := slices.Clone(j.unsure)
		for _, id := range overlapping {
			out := j.outlets[id]
			matched = append(matched, out.keys)
			part, ok := at.narrow(out.keys, nil, &f.budget)
			if ok && out.binding.ToExchange {
				arrive(out.binding.Destination, part)
			} else if q, hasTwin := f.queues[out.binding.Destination]; ok && hasTwin {
				reached[q] = append(reached[q], part)
			}
		}
		if j.alternate != "" {
			if rest, ok := at.narrow(at.keys, matched, &f.budget); ok {
				arrive(j.alternate, rest)
			}
		}
	}
	return reached
}
