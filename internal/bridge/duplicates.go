package bridge

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/journal"
)

// duplicateFinder knows which messages of a moved queue the tap has too, as it does
// when an application has bound the legacy queue again.
type duplicateFinder struct {
	journal *journal.Journal
	api     *journal.Vhost
	tap     string
}

// mark sets duplicate on deliveries that have just come, and reports whether it asked
// RabbitMQ. Whenever it is unsure it leaves them be, to arrive twice.
func (f duplicateFinder) mark(ctx context.Context, queue string, batch []*legacyDelivery) (asked bool) {
	newest := f.journal.Versions().Newest()
	if f.api == nil || !newest.Covered[queue] {
		return false
	}
	plan := newest.Plan
	var found []*legacyDelivery
	for _, d := range batch {
		// One that comes again may be from before the tap took over.
		if !d.Redelivered && d.Exchange != "" && plan.Routes(&d.Message, queue) {
			found = append(found, d)
		}
	}
	if len(found) == 0 {
		return false
	}
	// The tap's writer clears Covered before it restores a binding. So if the tap has
	// them all now, and Covered is still set after that, it had them all along.
	have, err := f.api.Bindings(ctx, f.tap)
	if err != nil || len(journal.Without(plan.TapBindings(plan.LegacyBindings()[queue]), have)) > 0 {
		return true
	}
	covered := f.journal.Versions().Newest().Covered[queue]
	for _, d := range found {
		d.duplicate = covered
	}
	return true
}
