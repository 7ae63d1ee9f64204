package prover

import (
	"cmp"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// Each question is asked once per binding or subscription that could carry the
// message. Anchored so, a search follows one pattern instead of every
// combination of them.

// findMiss looks for a shortest message that the queue gets and its twin does
// not. If baseline is given, it must be one that baseline gets.
func (p *prover) findMiss(f *feed, t, baseline *twin) (best *finding) {
	for _, start := range f.order {
		if p.plan.Router.IsEntry(start.Name) && (baseline == nil || baseline.views[p.plan.Exchange(start.Name)] != nil) {
			best = p.findMissFrom(start, f, t, baseline, best)
		}
	}
	return best
}

// findMissFrom is findMiss for the messages that start at one exchange. It returns best if it finds none shorter.
func (p *prover) findMissFrom(start *exchange, f *feed, t, baseline *twin, best *finding) *finding {
	entry := p.plan.Exchange(start.Name)
	x := &product{tracks: []track{{helps: true}}}
	journey := p.newJourney(x, f, start.Name, true)
	twinGets := p.gets(x, t, entry, false)
	baselineGets := func([]condition) condition { return always }
	if baseline != nil {
		baselineGets = p.gets(x, baseline, entry, true)
	}
	for i, last := range journey.exchanges {
		x.goal = func(accepts []condition) condition {
			if missed := p.andNot(baselineGets(accepts), twinGets(accepts)); missed != never {
				return p.and(missed, p.travel(journey, accepts)[i])
			}
			return never
		}
		for _, b := range f.bindings[last] {
			x.tracks[0].start = p.automaton(b)
			best = p.search(x, entry, best)
		}
	}
	return best
}

// findExtra looks for a shortest message that the twin gets and its queue does not.
func (p *prover) findExtra(f *feed, t *twin) (best *finding) {
	byName := func(a, b *mapper.ExchangePlan) int { return cmp.Compare(a.Name, b.Name) }
	own := map[*exchange]*state{}
	for _, entry := range slices.SortedFunc(maps.Keys(t.views), byName) {
		x := &product{tracks: []track{{helps: true}}}
		excepted := x.add(t.views[entry].excepted, false)
		journey := p.newJourney(x, f, entry.Name, false)
		firstOwn := len(x.tracks)
		for _, last := range journey.exchanges {
			if own[last] == nil {
				own[last] = p.automaton(f.bindings[last]...)
			}
			x.add(own[last], false)
		}
		x.goal = func(accepts []condition) condition {
			extra := p.andNot(t.selects, accepts[excepted])
			for i, reached := range p.travel(journey, accepts) {
				extra = p.andNot(extra, p.and(reached, accepts[firstOwn+i]))
			}
			return extra
		}
		for _, pattern := range t.views[entry].patterns {
			x.tracks[0].start = p.add(p.newState(), pattern, always)
			best = p.search(x, entry, best)
		}
	}
	return best
}
