package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/mapper"
)

// Blind is an interval in which a queue's twin may have missed messages.
type Blind struct {
	Queue string    `json:"queue"`
	From  time.Time `json:"from"`
	// To is zero while the interval is open.
	To    time.Time `json:"to,omitzero"`
	Cause string    `json:"cause"`
}

// The causes of a blind interval.
const (
	CauseTopology    = "RabbitMQ's routing changed before the tap did"
	CauseLostBinding = "the tap had lost a binding"
	CauseFullTap     = "the tap was full, and RabbitMQ nacked the publishers"
	CauseLostTap     = "the tap was deleted"
)

// maxEnded bounds the ended intervals that a version keeps. The log has them all.
const maxEnded = 200

// Open reports whether the twin may still be missing messages.
func (b Blind) Open() bool { return b.To.IsZero() }

// OpenBlind begins an interval for each of the queues, or moves the start of an open one back.
func (v *Version) OpenBlind(queues []string, from time.Time, cause string) {
	open := map[string]*Blind{}
	v.Blind = slices.Grow(v.Blind, len(queues)) // so that the pointers stay good
	for i := range v.Blind {
		if v.Blind[i].Open() {
			open[v.Blind[i].Queue] = &v.Blind[i]
		}
	}
	for _, queue := range queues {
		delete(v.Covered, queue)
		if b := open[queue]; b == nil {
			v.Blind = append(v.Blind, Blind{Queue: queue, From: from.UTC(), Cause: cause})
		} else if from.Before(b.From) {
			b.From = from.UTC()
		}
	}
}

// CloseBlind ends the open intervals of all queues but those given, and returns them.
func (v *Version) CloseBlind(stillBlind []string, to time.Time) (closed []Blind) {
	var ended, open []Blind
	for _, b := range v.Blind {
		switch {
		case !b.Open():
			ended = append(ended, b)
		case slices.Contains(stillBlind, b.Queue):
			open = append(open, b)
		default:
			b.To = to.UTC()
			closed = append(closed, b)
		}
	}
	ended = append(ended, closed...)
	v.Blind = append(ended[max(0, len(ended)-maxEnded):], open...)
	return closed
}

// Tapped names the queues whose twins the tap feeds.
func (p *Plan) Tapped() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Stages)), func(queue string) bool { return !p.Stages[queue].Mode().Tapped() })
}

// Unseen names the queues that RabbitMQ now gives messages which a tap that goes by
// the plan tapped would not bring to their twins. next is the plan in effect.
func (w Wanted) Unseen(tapped, next *Plan) []string {
	if w.Live == nil {
		return nil
	}
	planned, live := tapped.LegacyBindings(), BindingsByQueue(w.Live)
	options := w.options(*w.Live)
	unseen := map[string]bool{}
	for _, q := range w.Live.Queues {
		stage, known := next.Stage(q.Name)
		mode := configuredMode(q, options)
		if !known {
			stage = firstStage(mode)
		}
		if _, twinned := tapped.Stages[q.Name]; !twinned {
			planned[q.Name] = nil
		}
		// At the other stages the legacy queue has what the tap misses.
		byTapAlone := stage == Mirrored && mode != mapper.Skip || stage == Adopted
		if byTapAlone && len(Without(live[q.Name], planned[q.Name])) > 0 {
			unseen[q.Name] = true
		}
	}
	for queue := range Downstream(next.VhostPlan, newInlets(tapped, next)...) {
		if stage, twinned := next.Stages[queue]; twinned && stage.Mode().Tapped() {
			unseen[queue] = true
		}
	}
	return slices.Sorted(maps.Keys(unseen))
}

// newInlets names the exchanges that get messages from other exchanges under next, but did not before.
func newInlets(before, next *Plan) (exchanges []string) {
	if before == next {
		return nil
	}
	for _, b := range Without(exchangeBindings(next.Source), exchangeBindings(before.Source)) {
		exchanges = append(exchanges, b.Destination)
	}
	for _, x := range next.Source.Exchanges {
		alternate := next.Router.Alternate(x.Name)
		if old, _ := before.Source.Exchange(x.Name); alternate != before.Router.Alternate(x.Name) {
			exchanges = append(exchanges, alternate)
		} else if old.Name != "" && old.RoutesAs() != x.RoutesAs() {
			exchanges = append(exchanges, x.Name)
		}
	}
	// What a removed binding matched goes to the alternate. The bridge can tell that of a skipped
	// queue's by itself, unless the message may have reached the tap by some other exchange.
	fedByOthers := map[string]bool{}
	for _, b := range exchangeBindings(next.Source) {
		fedByOthers[b.Destination] = true
	}
	for _, x := range next.Source.Exchanges {
		fedByOthers[next.Router.Alternate(x.Name)] = true
	}
	for _, b := range Without(before.Source.Bindings, next.Source.Bindings) {
		if b.ToExchange || before.Stages[b.Destination] != "" || fedByOthers[b.Source] {
			exchanges = append(exchanges, next.Router.Alternate(b.Source))
		}
	}
	return exchanges
}
