package prover

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// twin is an endpoint as seen from each exchange whose topics it may attract.
type twin struct {
	endpoint topicside.Endpoint
	views    []*view // by the exchange's name
	selects  condition
	// sentTo is set if messages reach the endpoint whatever their topic.
	sentTo bool
	// doubt tells why finding no difference would prove nothing.
	doubt string
}

// view is an endpoint's subscriptions as patterns over the messages to one exchange.
type view struct {
	exchange             *mapper.ExchangePlan
	subscribed, excepted *state
}

// noteTwin tells the header space of what an endpoint reads. The index has the
// exchanges with header levels.
func (p *prover) noteTwin(endpoint topicside.Endpoint, index *topicIndex) {
	if endpoint.Selector != "" {
		if e, err := topicside.ParseSelector(endpoint.Selector); err == nil { // newTwin reports the others
			p.noteSelector(e)
		}
	}
	if len(index.within) == 0 {
		return
	}
	for _, text := range endpoint.Subscriptions {
		s := topicside.ParseSubscription(text)
		for _, x := range index.candidates(nil, s.Levels) {
			f, _ := filterOf(s, x)
			for _, test := range f.headers {
				p.noteLevel(test)
			}
		}
	}
}

func (p *prover) newTwin(endpoint topicside.Endpoint) (*twin, error) {
	t := &twin{endpoint: endpoint, selects: always}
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
	var candidates []*mapper.ExchangePlan
	for _, text := range endpoint.Subscriptions {
		s := topicside.ParseSubscription(text)
		if root := p.plan.SharedRoot; root != "" && !s.Exception && !strings.HasPrefix(text, root+"/") {
			t.doubt = "subscription " + text + " reaches outside the vhost's root, and may attract another vhost's messages"
		}
		candidates = p.entries.candidates(candidates[:0], s.Levels)
		p.budget.spend(4 * len(candidates))
		for _, x := range candidates {
			f, ok := filterOf(s, x)
			if !ok {
				continue
			}
			if slices.ContainsFunc(f.headers, func(test levelTest) bool { return splitsType(test.Level) }) {
				t.doubt = "subscription " + text + " tests how a value that is not a string starts, which the prover can refute but not prove"
			}
			p.subscribe(t, x, f, s.Exception)
		}
	}
	return t, nil
}

func (t *twin) selectorAlone() *twin { return &twin{selects: t.selects, sentTo: true} }

// findView gives the place of the exchange among the views, and whether it is there.
func (t *twin) findView(x *mapper.ExchangePlan) (int, bool) {
	return slices.BinarySearchFunc(t.views, x.Name, func(v *view, name string) int { return strings.Compare(v.exchange.Name, name) })
}

func (p *prover) subscribe(t *twin, x *mapper.ExchangePlan, f filter, exception bool) {
	when := always
	for _, test := range f.headers {
		when = p.and(when, p.passingLevel(test))
	}
	if when == never {
		return
	}
	i, found := t.findView(x)
	if !found {
		t.views = slices.Insert(t.views, i, &view{exchange: x, subscribed: p.newState(), excepted: p.newState()})
	}
	start := t.views[i].subscribed
	if exception {
		start = t.views[i].excepted
	}
	patterns := [][]step{f.key}
	if x.Layout.Levels[0].Kind == mapper.WordLevel {
		patterns = unescapeStart(f.key, x.Layout)
	}
	for _, pattern := range patterns {
		p.add(start, pattern, when)
	}
}

// gets is the messages to the exchange that the twin gets.
func (p *prover) gets(t *twin, entry *mapper.ExchangePlan) *language {
	ls := p.languages
	i, found := t.findView(entry)
	switch {
	case t.sentTo:
		return ls.when(t.selects)
	case !found:
		return ls.nothing
	default:
		return ls.and(ls.acceptedBy(t.views[i].subscribed), p.admits(t, t.views[i]))
	}
}

// admits is the messages that neither an exception nor the selector keeps from the twin.
func (p *prover) admits(t *twin, v *view) *language {
	ls := p.languages
	return ls.and(ls.not(ls.acceptedBy(v.excepted)), ls.when(t.selects))
}
