package checker

import (
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// Side is one of the two brokers.
type Side string

// The sides.
const (
	RabbitMQ Side = "RabbitMQ"
	Target   Side = "the target"
	// Neither is where a consumer is while a cutover between the two is unfinished: it is stopped.
	Neither Side = "neither side"
)

// modeRange holds the modes that a queue may be in. Only a cutover's exit 0 narrows it.
type modeRange struct{ least, most script.Mode }

// Side tells where a queue's consumer is.
func (r *Recorder) Side(queue string) Side {
	r.mu.Lock()
	defer r.mu.Unlock()
	modes := r.modes[queue]
	switch {
	case modes.most == script.Mirror:
		return RabbitMQ
	case modes.least != script.Mirror:
		return Target
	default:
		return Neither
	}
}

// Furthest is the last of the modes that a queue may be in.
func (r *Recorder) Furthest(queue string) script.Mode {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.modes[queue].most
}

// MustDrain reports whether a cutover to a mode may have to get what the legacy queue
// holds into the twin as it is now. One that starts from a mirror empties the twin first.
func (r *Recorder) MustDrain(queue string, goal script.Mode) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	modes := r.modes[queue]
	if goal != script.Moved || modes.most == script.Mirror {
		return false
	}
	_, rebound := r.rebound[queue]
	return modes.least != script.Moved || rebound
}

// CuttingOver notes that from now on a queue may be on its way to a mode.
func (r *Recorder) CuttingOver(queue string, goal script.Mode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.modes[queue]
	after := modeRange{min(before.least, goal), max(before.most, goal)}
	r.modes[queue] = after

	fromNow := Span{From: time.Now()}
	if after.most == script.Moved {
		r.history.MaybeMoved[queue] = append(r.history.MaybeMoved[queue], fromNow)
	}
	if _, rebound := r.rebound[queue]; rebound {
		fromNow.From = fromNow.From.Add(-DrainLag)
	}
	backToMirror := goal == script.Mirror && before.most != script.Mirror
	if after.most == script.Moved || backToMirror {
		r.history.Doubled[queue] = append(r.history.Doubled[queue], fromNow)
	}
}

// CutOver notes that a cutover, from began until now, has said that a queue is in a mode.
func (r *Recorder) CutOver(queue string, mode script.Mode, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.modes[queue] = modeRange{mode, mode}
	endAll(r.history.Doubled[queue])
	if r.rebound[queue].Before(began) {
		delete(r.rebound, queue)
	}
	if mode != script.Moved {
		endAll(r.history.MaybeMoved[queue])
	}
	for _, i := range r.bindingsOf(queue) {
		r.kept[i] = mode == script.Moved && r.history.Bindings[i].Sure.From.Before(began)
	}
}

// DrainLag is how long a message is taken to stay in the legacy queue of a moved queue that is bound again.
const DrainLag = time.Second

// Disturbed notes that, since a moment, the active bridge has ended, started or reloaded. A
// moved queue that is bound again may get twice what its legacy queue holds around then.
func (r *Recorder) Disturbed(since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for queue := range r.rebound {
		r.history.Doubled[queue] = append(r.history.Doubled[queue], Span{since.Add(-DrainLag), time.Now().Add(DrainLag)})
	}
}

func endAll(spans []Span) {
	for i := range spans {
		if spans[i].open() {
			spans[i].To = time.Now()
		}
	}
}
