package mapper

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// junction is an exchange as patterns, in one view.
type junction struct {
	// sure holds the outlets that pass all their messages, and doubtful those
	// that also read something which the topic lacks.
	sure, doubtful outlets
	// alternate is empty unless the messages that go there can be told for certain:
	// those that no outlet has and that are not in unsure.
	alternate string
	unsure    []pattern
	// expands is set if the outlets depend on how long a key may be.
	expands bool
}

// outlet is a passage through one binding.
type outlet struct {
	passage
	binding *link
	// selected is set if the binding's conditions are left to the selector of its queue.
	// The outlet then tells nothing of whether the binding matches.
	selected bool
}

type outlets struct {
	all   []outlet
	index patternSet
}

func (o *outlets) add(out outlet) {
	o.index.add(out.keys, len(o.all))
	o.all = append(o.all, out)
}

// overlapping returns the outlets that share a message with p, in the order of
// their bindings. Out of budget the list may be short.
func (o *outlets) overlapping(p pattern, b *budget) []*outlet {
	ids := o.index.overlapping(nil, p, b)
	slices.Sort(ids)
	found := make([]*outlet, len(ids))
	for i, id := range ids {
		found[i] = &o.all[id]
	}
	return found
}

// matched returns the messages that the outlets may keep from an alternate exchange.
func matched(outlets []*outlet) (patterns []pattern) {
	for _, out := range outlets {
		if !out.selected {
			patterns = append(patterns, out.keys)
		}
	}
	return patterns
}

type junctionKey struct{ exchange, view string }

func (f *flattener) junction(exchange string, v *view) *junction {
	key := junctionKey{exchange, v.id}
	if f.junctions[key] == nil {
		f.junctions[key] = f.newJunction(f.exchanges[exchange], v)
	}
	return f.junctions[key]
}

func (f *flattener) newJunction(x amqpside.Exchange, v *view) *junction {
	j := new(junction)
	if !x.Modelled() {
		return j
	}
	j.alternate = f.plan.Router.Alternate(x.Name)
	kind, bindings := x.RoutesAs(), f.bindingsFrom[x.Name]
	j.sure.all = make([]outlet, 0, len(bindings))
	for i := range bindings {
		b := &bindings[i]
		passages, covered := v.passages(f.plan.Source, kind, b.Binding)
		j.expands = j.expands || covered != coversAll && kind == amqpside.Topic
		for _, p := range passages {
			j.add(outlet{passage: p, binding: b})
		}
		if kind == amqpside.Headers && f.selects(b) {
			for _, keys := range v.everything() {
				j.add(outlet{passage: passage{keys: keys}, binding: b, selected: true})
			}
		}
		switch {
		case !f.budget.spend(len(passages)):
			return new(junction)
		case covered == coversSome:
			j.alternate = ""
		case covered == coversShortKeys && v.maxKeyWords == 0:
			j.unsure = []pattern{v.anyHeaders.withAnyWords(DefaultMaxKeyWords).with(moreWords)}
		}
	}
	return j
}

func (j *junction) add(out outlet) {
	if len(out.lacks) == 0 {
		j.sure.add(out)
	} else {
		j.doubtful.add(out)
	}
}

// selects reports whether a selector on the target applies the conditions of a headers binding.
func (f *flattener) selects(b *link) bool {
	if b.queue == noTwin {
		return false
	}
	q := &f.plan.Queues[b.queue]
	return (q.SelectorBy != ByBridge || q.borrowsSubscriptions()) && len(b.HeadersMatch().Conditions) > 0
}
