package bridge

import (
	"log/slog"
	"maps"

	"github.com/topicbridge/topicbridge/internal/retry"
)

// holding reports a feed's pauses and recoveries, as its relay tells of them. Each cause is
// one warning. The count of attempts is logged whenever it has doubled.
func (v *vhostStats) holding(feed, sink string, log *slog.Logger) func(error) {
	var causes retry.Told[string]
	attempts, lastLogged := 0, 0
	return func(cause error) {
		if cause == nil {
			causes.Clear()
			attempts = 0
			v.release(feed)
			log.Info(sink+" takes messages again", "feed", feed)
			return
		}
		attempts++
		switch {
		case causes.First(retry.Gist(cause)):
			lastLogged = attempts
			log.Warn("holding messages", "feed", feed, "cause", cause)
		case attempts >= 2*lastLogged:
			lastLogged = attempts
			log.Info("still holding messages", "feed", feed, "attempts", attempts, "cause", cause)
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
