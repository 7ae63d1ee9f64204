package bridge

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// configured is one loading of the config.
type configured struct {
	journal.Wanted
	users func() []access.User
	// inEffect is closed once the bridge has done all that it will about it.
	inEffect chan struct{}
	applied  func()
}

// planner works out a vhost's next plan from the config, the journal and the live
// broker. Only configure and current are safe for concurrent use.
type planner struct {
	journal  *journal.Journal
	api      *journal.Vhost // nil without the management API
	presence *presence
	queues   tap.Queues
	target   target.Target

	configured atomic.Pointer[configured]
	reloaded   chan struct{}
	last       *reading
}

// reading is what the planner saw and made of it.
type reading struct {
	configured *configured
	// wanted has the live topology, which was read after at.
	wanted journal.Wanted
	at     time.Time
	// next is to follow base, which is nil if the journal is empty.
	base, next *journal.Plan
}

func (r *reading) sawTheSame(other *reading) bool {
	return reflect.DeepEqual(r.wanted.Live, other.wanted.Live) && maps.Equal(r.wanted.Taken, other.wanted.Taken)
}

// policies returns the best topology that there is to take them from.
func (r *reading) policies() *amqpside.Vhost { return cmp.Or(r.wanted.Live, r.next.Source) }

func (p *planner) configure(e *estate.Estate, plan *mapper.VhostPlan) *configured {
	// A standby without SEMP keeps the taxonomy too, since it may take over long after its config was checked.
	_, noAdmin := p.target.Admin()
	c := &configured{Wanted: journal.Wanted{Config: e.Config, Plan: plan, Target: p.target.Address(), KeepsTaxonomy: noAdmin != nil}, inEffect: make(chan struct{})}
	c.applied = sync.OnceFunc(func() { close(c.inEffect) })
	c.users = func() []access.User {
		users, _ := e.Users(plan)
		return users
	}
	p.configured.Store(c)
	notify(p.reloaded)
	return c
}

func (p *planner) current() *configured { return p.configured.Load() }

// read loads the journal and then the topology, in the order that Wanted asks for.
func (p *planner) read(ctx context.Context) (*reading, error) {
	versions, err := p.journal.Load(ctx)
	if err != nil {
		return nil, err
	}
	r := &reading{configured: p.current(), at: time.Now(), base: versions.Plan()}
	r.wanted = r.configured.Wanted
	if err := p.api.Observe(ctx, &r.wanted, p.target, r.base); err != nil {
		return nil, err
	}
	p.presence.noteLive(r.wanted.Live, r.at)
	switch last := p.last; {
	case last != nil && last.configured == r.configured && (r.base == last.base || r.base == last.next) && last.sawTheSame(r):
		r.next, r.wanted.Live = last.next, last.wanted.Live // so that others can tell by the pointer
	case r.base == nil && r.wanted.Live == nil:
		r.next = r.wanted.AsGiven()
	default:
		if r.next, err = r.wanted.Next(r.base); err != nil {
			return nil, err
		}
	}
	if err := CheckModes(r.next.VhostPlan, p.queues); err != nil {
		return nil, err
	}
	p.last = r
	return r, nil
}
