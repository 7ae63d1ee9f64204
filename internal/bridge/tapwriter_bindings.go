package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// bindings returns those that the tap has. Without the management API it goes by
// what was bound, and leaves some out each time so that they are bound again.
func (w *tapWriter) bindings(ctx context.Context) ([]amqpside.Binding, error) {
	const batch = 1000
	if w.api != nil {
		return w.api.Bindings(ctx, w.queues.Tap)
	}
	if w.bound == nil {
		return nil, nil
	}
	all := w.bound.Tap
	w.rebinding += batch
	if w.rebinding >= len(all) {
		w.rebinding = 0
	}
	return slices.Concat(all[:w.rebinding], all[min(w.rebinding+batch, len(all)):]), nil
}

// checkBindable refuses a plan whose bindings RabbitMQ would not all give the tap.
func (w *tapWriter) checkBindable(plan *journal.Plan, have []amqpside.Binding) error {
	for _, b := range plan.Tap {
		_, err := keys.Bindable(plan.Source, b, w.conn.BrokerVersion())
		if err != nil && len(journal.Without([]amqpside.Binding{b}, have)) > 0 {
			return fmt.Errorf(`the tap cannot copy a binding: %w. Bind with a simpler key, or set mode = "drain" on its queue`, err)
		}
	}
	return nil
}

// bind makes the tap's bindings the plan's. live is nil without the management API.
func (w *tapWriter) bind(ctx context.Context, versions journal.Versions, have []amqpside.Binding, live *amqpside.Vhost) error {
	// Cancelling a call cuts the connection, on which the relay still has to acknowledge.
	calls := context.WithoutCancel(ctx)
	plan := versions.Plan()
	missing := journal.Without(plan.Tap, have)
	var earlier []amqpside.Binding
	if plan != w.bound {
		// The list shows a void argument as text, so those bindings are taken from the plans.
		missing = append(missing, slices.DeleteFunc(slices.Clone(plan.Tap), amqpside.Binding.IsListedFaithfully)...)
		for _, v := range versions.Plans() {
			earlier = append(earlier, v.Plan.Tap...)
		}
		if w.bound != nil {
			earlier = append(earlier, w.bound.Tap...)
		}
	}

	var absent error
	noExchange := map[string]bool{}
	for _, b := range missing {
		if noExchange[b.Source] {
			continue
		}
		if lacksExchange(live, b.Source) { // trying would be an error in RabbitMQ's log at every round
			noExchange[b.Source], absent = true, fmt.Errorf("exchange %q: %w", b.Source, tap.ErrNotFound)
			continue
		}
		err := errors.Join(ctx.Err(), w.conn.Bind(calls, w.queues.Tap, b))
		if errors.Is(err, tap.ErrNotFound) {
			noExchange[b.Source], absent = true, err
		} else if err != nil {
			return err
		}
	}
	w.monitor.absent.Note(ctx, w.monitor.log, "an exchange of the plan is not on RabbitMQ, and is not tapped", absent)

	for _, b := range journal.Without(append(earlier, have...), plan.Tap) {
		if err := errors.Join(ctx.Err(), w.conn.Unbind(calls, w.queues.Tap, b)); err != nil && !errors.Is(err, tap.ErrNotFound) {
			return err
		}
	}
	return nil
}

func lacksExchange(live *amqpside.Vhost, name string) bool {
	if live == nil {
		return false
	}
	_, exists := live.Exchange(name)
	return !exists
}
