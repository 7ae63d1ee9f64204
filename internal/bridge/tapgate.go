package bridge

import (
	"context"
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// tapGate moves the tap's feed from plan to plan, as markers come out of the tap.
type tapGate struct {
	journal  *journal.Journal
	records  journal.Writer
	twins    *twins
	ordering journal.Ordering
	// settled is told when a flush has ended the earlier plans.
	settled chan<- struct{}

	// upToDate is set while the target needs no reading for the plans in force.
	upToDate bool
	// needsTopics is set when a message waits for every twin to be read.
	needsTopics bool
	plans       planSet
	deployed    *deployment
	routes      map[*journal.Plan]*routes
	// byPriority is plans.byPriority, ready for the hot path.
	byPriority [math.MaxUint8 + 1]*routes
	// earlier are the routes of the plans that the tap's head has reached, newest first.
	// A binding of theirs may have brought a message just before it was removed.
	earlier []*routes
}

// Prepare provisions the target for the plans that the markers bring, and only
// then stores that they have passed. A crash in between brings the markers again.
func (g *tapGate) Prepare(ctx context.Context, deliveries []*tap.Delivery) error {
	markers, versions, err := g.read(ctx, deliveries)
	if err != nil {
		return err
	}
	pass := func(next *journal.Version, base journal.Versions) {
		for _, m := range markers {
			next.Pass(m, base)
		}
	}
	plans := newPlanSet(versions, versions.Preview(pass), !g.ordering.TwoLevels)
	unchanged := slices.Equal(plans.inForce, g.plans.inForce) && plans.newest == g.plans.newest
	why := onSuspicion
	if !g.upToDate {
		why = onConnection
	} else if !unchanged {
		why = onNewPlans
	}
	g.upToDate = false
	if g.needsTopics {
		g.twins.log.Info("a message needs its topic, so the tap waits until every twin is checked")
		if err := g.twins.readUnread(ctx, plans.newest); err != nil {
			return err
		}
	}
	if g.deployed, err = g.twins.refresh(ctx, plans, why); err != nil {
		return err
	}
	if err := g.build(plans); err != nil {
		return err
	}
	g.upToDate, g.needsTopics = true, false
	if len(markers) == 0 {
		return nil
	}
	versions, err = g.journal.Update(ctx, g.records, pass)
	if err == nil && versions.Newest().Settled() {
		notify(g.settled)
	}
	return err
}

func (g *tapGate) read(ctx context.Context, deliveries []*tap.Delivery) (markers []journal.Marker, versions journal.Versions, err error) {
	versions = g.journal.Versions()
	for _, d := range deliveries {
		m := journal.ReadMarker(&d.Message)
		markers = append(markers, m)
		if m.Plan > versions.Newest().Number { // an earlier holder of the lease knew more
			if versions, err = g.journal.Load(ctx); err != nil {
				return nil, nil, err
			}
		}
	}
	return markers, versions, nil
}

func (g *tapGate) build(plans planSet) error {
	last := g.routes
	g.routes = map[*journal.Plan]*routes{}
	routesOf := func(p *journal.Plan) *routes {
		if g.routes[p] == nil {
			g.routes[p] = last[p]
		}
		if r := g.routes[p]; r == nil || r.deployed != g.deployed {
			g.routes[p] = newRoutes(p, g.deployed)
		}
		return g.routes[p]
	}
	for _, p := range plans.inForce {
		if _, err := routesOf(p).decider(); err != nil {
			return err
		}
	}
	for priority, p := range plans.byPriority {
		g.byPriority[priority] = routesOf(p)
	}

	// The journal forgets a plan at its successor's flush, which a slow publisher's message can trail.
	if len(plans.passed) == 0 {
		plans.passed = g.plans.passed[max(0, len(g.plans.passed)-1):]
	}
	g.earlier = nil
	for _, p := range slices.Backward(slices.Concat(plans.passed, plans.inForce)) {
		g.earlier = append(g.earlier, routesOf(p))
	}
	g.plans = plans
	return nil
}
