package bridge

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/drift"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// watcher keeps the workers' plans up to date.
type watcher struct {
	*Bridge
	estate   *estate.Estate
	topology *amqpside.Topology // as last read
	drift    map[string][]string
	failure  complaint
}

// watch polls RabbitMQ and takes reloads, until ctx ends.
func (b *Bridge) watch(ctx context.Context) {
	w := &watcher{Bridge: b, estate: b.options.Estate, drift: map[string][]string{}}
	source := b.options.Estate.Config.Source
	for {
		if source.Management != nil {
			err := w.poll(ctx)
			w.failure.note(ctx, b.options.Log, "cannot follow RabbitMQ's topology, so the last good plan stays", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(source.Poll()):
		case e := <-b.reloads:
			w.estate, w.topology = e, nil
			w.distribute(ctx, e)
		}
	}
}

func (w *watcher) poll(ctx context.Context) error {
	source := w.options.Estate.Config.Source
	if !w.options.follows() {
		source.Vhosts = nil
		for name := range w.workers {
			source.Vhosts = append(source.Vhosts, name)
		}
	}
	topology, err := estate.ReadLive(ctx, source)
	if err != nil || reflect.DeepEqual(topology, w.topology) {
		return err
	}
	live, err := estate.New(w.estate.Config, topology)
	if err != nil {
		return err
	}
	w.topology = topology
	for _, p := range live.Plan.Vhosts {
		if worker := w.workers[p.Name]; worker != nil {
			worker.policies.note(ctx, worker.log, "a policy endangers the tap", worker.queues.CheckPolicies(p.Source))
		}
	}
	if w.options.follows() {
		w.distribute(ctx, live)
	} else {
		w.reportDrift(live)
	}
	return nil
}

// distribute hands each vhost its plan. One that cannot be bridged keeps its
// old plan, or stays without, and holds up no other.
func (w *watcher) distribute(ctx context.Context, e *estate.Estate) {
	accepted := &estate.Estate{Config: e.Config, Plan: new(mapper.Plan)}
	// Those that are running come first, so that a newcomer cannot displace them.
	plans := slices.Clone(e.Plan.Vhosts)
	slices.SortStableFunc(plans, func(a, b *mapper.VhostPlan) int { return w.rank(a) - w.rank(b) })
	for _, p := range plans {
		accepted.Plan.Vhosts = append(accepted.Plan.Vhosts, p)
		err := w.options.check(accepted)
		switch worker := w.workers[p.Name]; {
		case err != nil:
			accepted.Plan.Vhosts = accepted.Plan.Vhosts[:len(accepted.Plan.Vhosts)-1]
			w.options.Log.Error("cannot bridge the vhost as it is now", "vhost", p.Name, "cause", err)
		case worker != nil:
			worker.offer(e, p)
		case HasWork(p):
			worker = newWorker(&w.options, e, p)
			w.workers[p.Name] = worker
			w.running.Go(func() { worker.run(ctx) })
		}
	}
}

func (w *watcher) rank(p *mapper.VhostPlan) int {
	if w.workers[p.Name] != nil {
		return 0
	}
	return 1
}

func (w *watcher) reportDrift(live *estate.Estate) {
	const shown = 20
	for _, p := range w.estate.Plan.Vhosts {
		worker, i := w.workers[p.Name], slices.IndexFunc(live.Plan.Vhosts, func(v *mapper.VhostPlan) bool { return v.Name == p.Name })
		if worker == nil || i < 0 {
			continue
		}
		found := drift.Find(p, live.Plan.Vhosts[i])
		worker.stats.update(func(c *VhostCounts) { c.Drift = len(found) })
		switch {
		case slices.Equal(found, w.drift[p.Name]):
		case len(found) == 0:
			worker.log.Info("drift is gone: RabbitMQ matches the definitions again")
		default:
			worker.log.Warn("drift: RabbitMQ differs from the definitions", "count", len(found), "differences", found[:min(shown, len(found))])
		}
		w.drift[p.Name] = found
	}
}

// complaint logs a recurring failure once, and again only if it changes.
type complaint struct{ last string }

func (c *complaint) note(ctx context.Context, log *slog.Logger, what string, err error) {
	switch {
	case err == nil:
		c.last = ""
	case ctx.Err() == nil && err.Error() != c.last:
		c.last = err.Error()
		log.Warn(what, "cause", err)
	}
}
