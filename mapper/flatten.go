package mapper

import (
	"fmt"
	"slices"
)

// flattener follows messages from the exchange they are published to, through
// bindings and alternate exchanges, to the queues.
type flattener struct {
	*graph
	junctions map[junctionKey]*junction
	budget    budget
	// expanded is set if the last flattening met a junction that expands.
	expanded bool
}

// walk is one flattening.
type walk struct {
	*flattener
	entry string
	view  *view
	// arrivals lists what has come to an exchange, in the order in which it is followed.
	arrivals []arrival
	// plain and excepted hold the regions that have arrived, without and with exceptions.
	plain    map[stop]*patternSet
	excepted map[string]bool
	// reached holds, by queue, the regions that surely get there, and doubted those that may.
	reached map[int][]region
	doubted map[int][]doubtedRegion
}

// arrival is a region of messages reaching an exchange.
type arrival struct {
	exchange string
	doubtedRegion
}

// doubtedRegion is a region of which only some messages come this way, unless doubt is nil.
type doubtedRegion struct {
	region
	doubt *Untold
}

// stop is an exchange, and the level for lack of which arrivals there are in doubt.
type stop struct {
	exchange string
	lacks    TopicLevel
}

// flatten finds the regions that surely reach each queue from an exchange.
func (f *flattener) flatten(entry string, v *view) *walk {
	f.expanded = false
	w := &walk{
		flattener: f, entry: entry, view: v,
		plain: map[stop]*patternSet{}, excepted: map[string]bool{},
		reached: map[int][]region{}, doubted: map[int][]doubtedRegion{},
	}
	for _, keys := range v.everything() {
		w.arrive(entry, region{keys: keys}, nil)
	}
	for i := 0; i < len(w.arrivals); i++ {
		if !w.follow(w.arrivals[i]) {
			break
		}
	}
	return w
}

// arrive notes a region at an exchange, once only, so that cycles end.
func (w *walk) arrive(exchange string, r region, doubt *Untold) {
	at := stop{exchange: exchange}
	if doubt != nil {
		at.lacks = doubt.Lacks
	}
	if w.plain[at] == nil {
		w.plain[at] = new(patternSet)
	}
	switch {
	case w.plain[at].covers(r.keys, &w.budget):
		return
	case len(r.except) == 0:
		w.plain[at].add(r.keys, 0)
	default:
		id := fmt.Sprintf("%q%q%q%q", exchange, at.lacks, r.keys, r.except)
		if w.excepted[id] {
			return
		}
		w.excepted[id] = true
	}
	w.arrivals = append(w.arrivals, arrival{exchange, doubtedRegion{r, doubt}})
}

// follow takes an arrival on, wherever the topic tells that it goes. It reports
// false if there was no budget left to look.
func (w *walk) follow(at arrival) bool {
	j := w.junction(at.exchange, w.view)
	w.expanded = w.expanded || j.expands
	sure := j.sure.overlapping(at.keys, &w.budget)
	var doubtful []*outlet
	if len(j.doubtful.all) > 0 && j.alternate != "" {
		doubtful = j.doubtful.overlapping(at.keys, &w.budget)
	}
	if w.budget.exhausted() {
		return false // the lists may be short, and a missing exception would over-deliver
	}
	for _, out := range sure {
		if part, ok := at.narrow(out.keys, nil, &w.budget); ok {
			w.pass(out, part, at.doubt)
		}
	}
	if j.alternate != "" {
		taken := slices.Concat(j.unsure, matched(sure), matched(doubtful))
		if rest, ok := at.narrow(at.keys, taken, &w.budget); ok {
			w.arrive(j.alternate, rest, at.doubt)
		}
	}
	return true
}

// pass takes a region to the destination of an outlet's binding.
func (w *walk) pass(out *outlet, r region, doubt *Untold) {
	switch q := out.binding.queue; {
	case out.binding.ToExchange:
		w.arrive(out.binding.Destination, r, doubt)
	case q == noTwin:
	case doubt == nil:
		w.reached[q] = append(w.reached[q], r)
	default:
		w.doubted[q] = append(w.doubted[q], doubtedRegion{r, doubt})
	}
}
