package mapper

import (
	"maps"
	"slices"
)

// maxUntoldHeaders bounds the headers that one queue lists for one exchange. Words
// need no bound: a key template has few.
const maxUntoldHeaders = 16

// untold goes on with a finished walk, through the bindings that read what the topic
// lacks. It returns, by queue, each lacking level with one binding that reads it. The queue's
// mode does not matter: a draining twin and a skipped queue's listener will need subscriptions too.
func (w *walk) untold() map[int][]Untold {
	for i := 0; i < len(w.arrivals) && !w.budget.exhausted(); i++ {
		at := w.arrivals[i]
		if at.doubt != nil {
			w.follow(at)
		}
		w.followDoubtful(at)
	}
	byQueue := map[int][]Untold{}
	for _, q := range slices.Sorted(maps.Keys(w.doubted)) {
		byQueue[q] = decisive(w.doubted[q], w.reached[q], &w.budget)
	}
	return byQueue
}

// followDoubtful takes an arrival both ways at each doubtful outlet: through it, and to the alternate exchange.
func (w *walk) followDoubtful(at arrival) {
	j := w.junction(at.exchange, w.view)
	for _, out := range j.doubtful.overlapping(at.keys, &w.budget) {
		part, ok := at.narrow(out.keys, nil, &w.budget)
		if !ok {
			continue
		}
		doubts := w.doubts(at, out)
		for _, doubt := range doubts {
			w.pass(out, part, doubt)
		}
		if j.alternate == "" {
			continue
		}
		if rest, ok := part.narrow(part.keys, matched(j.sure.overlapping(part.keys, &w.budget)), &w.budget); ok {
			for _, doubt := range doubts {
				w.arrive(j.alternate, rest, doubt)
			}
		}
	}
}

// doubts lists the doubt that an arrival came with, and those that an outlet adds.
func (w *walk) doubts(at arrival, out *outlet) (doubts []*Untold) {
	if at.doubt != nil {
		doubts = append(doubts, at.doubt)
	}
	for _, level := range out.lacks {
		doubts = append(doubts, &Untold{Exchange: w.entry, Lacks: level, Binding: *out.binding.Binding})
	}
	return doubts
}

// decisive keeps the doubts about messages that the queue does not get anyway.
func decisive(doubted []doubtedRegion, reached []region, b *budget) (untold []Untold) {
	var plain patternSet
	var excepted []region
	for _, r := range reached {
		if len(r.except) == 0 {
			plain.add(r.keys, 0)
		} else {
			excepted = append(excepted, r)
		}
	}
	listed, headers := map[TopicLevel]bool{}, 0
	for _, d := range doubted {
		isHeader := d.doubt.Lacks.Kind == HeaderLevel
		if listed[d.doubt.Lacks] || isHeader && headers == maxUntoldHeaders {
			continue
		}
		if plain.covers(d.keys, b) || slices.ContainsFunc(excepted, func(r region) bool { return r.contains(d.keys, b) }) {
			continue
		}
		listed[d.doubt.Lacks] = true
		untold = append(untold, *d.doubt)
		if isHeader {
			headers++
		}
	}
	return untold
}
