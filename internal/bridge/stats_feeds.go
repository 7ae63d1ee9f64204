package bridge

import (
	"log/slog"
	"maps"
)

// holding reports a feed's pauses and recoveries, as its relay tells of them.
func (v *vhostStats) holding(feed, sink string, log *slog.Logger) func(error) {
	const firstLogged, thenEvery = 5, 20 // pauses for one cause; the longest are some 3 s
	last, repeats := "", 0
	return func(cause error) {
		if cause == nil {
			last = ""
			v.release(feed)
			log.Info(sink+" takes messages again", "feed", feed)
			return
		}
		if cause.Error() != last {
			last, repeats = cause.Error(), 0
		}
		repeats++
		if repeats <= firstLogged || repeats%thenEvery == 0 {
			log.Warn("holding messages", "feed", feed, "cause", cause)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.held[feed] = cause.Error()
		v.totals.Retries++
	}
}

// release is also for a feed that ends while it holds.
func (v *vhostStats) release(feed string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.held, feed)
}

// hinder notes why a feed cannot start, or with nil that nothing keeps it from that.
func (v *vhostStats) hinder(feed string, cause error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if cause == nil {
		delete(v.hindered, feed)
		return
	}
	v.hindered[feed] = cause.Error()
}

// stuck returns the cause for each feed that is held or hindered.
func (v *vhostStats) stuck() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	causes := maps.Clone(v.hindered)
	maps.Copy(causes, v.held)
	return causes
}
