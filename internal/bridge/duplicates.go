package bridge

import (
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
)

// duplicateFinder knows which messages of a moved queue the tap has too, as it does
// when an application has bound the legacy queue again.
type duplicateFinder struct {
	journal   *journal.Journal
	api       *journal.Vhost
	tap       string
	inherited *inherited
}

// mark sets duplicate on deliveries that have just come, and reports whether it asked
// RabbitMQ. Whenever it is unsure it leaves them be, to arrive twice.
func (f duplicateFinder) mark(ctx context.Context, queue string, batch []*legacyDelivery) (asked bool) {
	newest := f.journal.Versions().Newest()
	plan := newest.Plan
	var found []*legacyDelivery
	for _, d := range batch {
		if isInherited, sent := f.inherited.take(queue, &d.Message); isInherited {
			d.duplicate = sent
			continue
		}
		// One that comes again may be from before the tap took over.
		if newest.Covered[queue] && !d.Redelivered && d.Exchange != "" && plan.Routes(&d.Message, queue) {
			found = append(found, d)
		}
	}
	if f.api == nil || len(found) == 0 {
		return false
	}

	planned := plan.LegacyBindings()[queue]
	bound, err := f.api.Bindings(ctx, queue)
	if err != nil {
		return true
	}
	if len(journal.Without(bound, planned)) > 0 {
		// A new binding may have taken a message from the alternate exchange by which the plan brings it.
		found = slices.DeleteFunc(found, func(d *legacyDelivery) bool { return len(plan.Router.Explain(&d.Message)[queue]) > 1 })
	}
	// The tap's writer clears Covered before it restores a binding. So if the tap has
	// them all now, and Covered is still set after that, it had them all along.
	tapped, err := f.api.Bindings(ctx, f.tap)
	if err != nil || len(journal.Without(plan.TapBindings(planned), tapped)) > 0 {
		return true
	}
	covered := f.journal.Versions().Newest().Covered[queue]
	for _, d := range found {
		d.duplicate = covered
	}
	return true
}
