package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/firehose"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// maxStandings bounds the cache of queues that the plan lacks.
const maxStandings = 10_000

// listener feeds one vhost's firehose to its tally.
type listener struct {
	config    *config.Config
	plan      *mapper.VhostPlan
	conn      *tap.Conn
	firehose  *tap.Firehose
	budget    *budget
	sample    *Sample
	tally     *tally
	clients   *clients
	standings map[string]standing
}

// standing is what has been found out about a queue that the plan lacks.
type standing uint8

const (
	unplanned standing = iota // a new plan would give it a twin
	skippable                 // a new plan would skip it
	absent
)

func newListener(ctx context.Context, o Options, plan *mapper.VhostPlan, b *budget, connections *listing) (l *listener, err error) {
	l = &listener{config: o.Estate.Config, plan: plan, budget: b, sample: o.Sample, standings: map[string]standing{}}
	l.clients = newClients(plan, l.config.Source.Nodes, connections)
	if l.tally, err = newTally(plan); err != nil {
		return nil, err
	}
	if l.conn, err = tap.Dial(ctx, l.config.Source.Tap(plan.Name, "audit")); err != nil {
		return nil, err
	}
	if l.firehose, err = l.conn.OpenFirehose(ctx); err != nil {
		l.conn.Close()
		return nil, err
	}
	return l, nil
}

// listen reads until ctx ends or the budget is spent.
func (l *listener) listen(ctx context.Context) (err error) {
	began := time.Now()
	// What is read after the end was published before it.
	ended := make(chan time.Time, 1)
	stop := context.AfterFunc(ctx, func() { ended <- time.Now() })
	l.tally.vhost.TracesMissed, err = firehose.Follow(ctx, l.firehose, l.budget.spent, l.observe)
	if stop() {
		ended <- time.Now()
	}
	l.tally.vhost.Seconds = (<-ended).Sub(began).Round(time.Millisecond).Seconds()
	return err
}

func (l *listener) result() traffic.Vhost {
	v := l.tally.result(l.clients.sentByBridge())
	v.Clients = l.clients.result()
	return v
}

func (l *listener) observe(ctx context.Context, m *amqpside.Message) error {
	trace, ok := tap.ReadTrace(m)
	byName := trace.Visible.Exchange == ""
	if !ok || isOurs(trace.Visible.Exchange) || byName && isOurs(trace.Visible.RoutingKey) || !l.budget.take() {
		return nil
	}
	o := observation{Trace: trace, reachedTap: slices.Contains(trace.Queues, tap.Durable().Tap)}
	for _, name := range trace.Queues {
		if isOurs(name) || l.plan.Queue(name) != nil {
			continue
		}
		switch s, err := l.standingOf(ctx, name); {
		case err != nil:
			return err
		case s == skippable:
			o.reachedSkippable = true
		case s == unplanned || !byName: // a binding led there, so it did exist
			o.unplanned = append(o.unplanned, name)
		}
	}
	example, reached := l.tally.add(o)
	l.clients.add(o, reached, m.Body, time.Now())
	if l.sample != nil {
		return l.sample.add(example)
	}
	return nil
}

func isOurs(name string) bool { return strings.HasPrefix(name, amqpside.ReservedPrefix) }

func (l *listener) standingOf(ctx context.Context, name string) (standing, error) {
	queue := amqpside.Queue{Name: name}
	if queue.ServerNamed() || strings.HasPrefix(name, directReplyTo) {
		return skippable, nil
	}
	s, known := l.standings[name]
	if known {
		return s, nil
	}
	options, _ := l.config.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: l.plan.Name, Queues: []amqpside.Queue{queue}}}})
	if options.Vhosts[l.plan.Name].Queues[name].Mode == mapper.Skip || isPerProcess(ctx, l.config.Source, l.plan.Name, name) {
		s = skippable
	} else {
		switch exclusive, err := l.conn.IsExclusive(ctx, name); {
		case exclusive:
			s = skippable
		case errors.Is(err, tap.ErrNotFound):
			s = absent
		case err != nil && !errors.Is(err, tap.ErrRefused): // what we may not look at is flagged
			return s, err
		}
	}
	if len(l.standings) == maxStandings {
		clear(l.standings)
	}
	l.standings[name] = s
	return s, nil
}
