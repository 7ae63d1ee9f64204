package prover

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// twin is an endpoint as seen from each exchange whose topics it may attract.
type twin struct {
	views   map[*mapper.ExchangePlan]*view
	selects condition
	// sentTo is set if messages reach the endpoint whatever their topic.
	sentTo bool
	// doubt tells why finding no difference would prove nothing.
	doubt string
}

// view is an endpoint's subscriptions as patterns over one exchange's keys.
type view struct{ subscribed, excepted *state }

func (p *prover) newTwin(endpoint topicside.Endpoint) (*twin, error) {
	t := &twin{views: map[*mapper.ExchangePlan]*view{}, selects: always}
	if endpoint.Selector != "" {
		e, err := topicside.ParseSelector(endpoint.Selector)
		if err == nil {
			t.selects, _, err = p.truths(e)
		}
		if err != nil {
			return nil, err
		}
		if doubt := beyondSamples(e); doubt != "" {
			t.doubt = "the selector " + doubt + ", which the prover can refute but not prove"
		}
	}
	for _, text := range endpoint.Subscriptions {
		s := topicside.ParseSubscription(text)
		if root := p.plan.SharedRoot; root != "" && !s.Exception && !strings.HasPrefix(text, root+"/") {
			t.doubt = "subscription " + text + " reaches outside the vhost's root, and may attract another vhost's messages"
		}
		for _, x := range p.entriesFor(s) {
			if pattern, ok := keyPattern(s, x); ok {
				p.subscribe(t, x, pattern, s.Exception)
			}
		}
	}
	return t, nil
}

func (t *twin) selectorAlone() *twin { return &twin{selects: t.selects, sentTo: true} }

func (p *prover) subscribe(t *twin, x *mapper.ExchangePlan, pattern []step, exception bool) {
	if t.views[x] == nil {
		t.views[x] = &view{subscribed: p.newState(), excepted: p.newState()}
	}
	if v := t.views[x]; exception {
		p.add(v.excepted, pattern, always)
	} else {
		p.add(v.subscribed, pattern, always)
	}
}

// entriesFor returns the exchanges whose topics s may match.
func (p *prover) entriesFor(s topicside.Subscription) []*mapper.ExchangePlan {
	var levels []string
	for _, level := range s.Levels[:min(p.topicDepth, len(s.Levels))] {
		if !level.Prefix {
			levels = append(levels, level.Text)
		}
	}
	if len(levels) < p.topicDepth {
		p.budget.spend(4 * len(p.entries))
		return slices.Collect(maps.Values(p.entries))
	}
	if x := p.entries[strings.Join(levels, "/")]; x != nil {
		return []*mapper.ExchangePlan{x}
	}
	return nil
}

// keyPattern matches s against the exchange's own levels, and returns what is
// left of it for the routing key.
func keyPattern(s topicside.Subscription, x *mapper.ExchangePlan) (pattern []step, ok bool) {
	rest := s.Levels
	for level := range strings.SplitSeq(x.Topic, "/") {
		if len(rest) == 0 {
			return []step{anyLevels}, s.Open
		}
		if level != rest[0].Text && (!rest[0].Prefix || !strings.HasPrefix(level, rest[0].Text)) {
			return nil, false
		}
		rest = rest[1:]
	}
	if !x.Keyed { // every key has the topic of the empty one
		return []step{anyLevels}, len(rest) == 0 && !s.Open
	}
	for _, level := range rest {
		pattern = append(pattern, step{Level: level})
	}
	if s.Open {
		pattern = append(pattern, anyLevel, anyLevels)
	}
	return pattern, true
}

// gets is the messages to the exchange that the twin gets.
func (p *prover) gets(t *twin, entry *mapper.ExchangePlan) *language {
	ls, v := p.languages, t.views[entry]
	switch {
	case t.sentTo:
		return ls.when(t.selects)
	case v == nil:
		return ls.nothing
	default:
		return ls.and(ls.acceptedBy(v.subscribed), p.admits(t, v))
	}
}

// admits is the messages that neither an exception nor the selector keeps from the twin.
func (p *prover) admits(t *twin, v *view) *language {
	ls := p.languages
	return ls.and(ls.not(ls.acceptedBy(v.excepted)), ls.when(t.selects))
}
