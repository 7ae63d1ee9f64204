package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

const (
	// At the end, queued traces are read until none comes for backlogQuiet, but
	// for no longer than backlogLimit.
	backlogQuiet = 300 * time.Millisecond
	backlogLimit = 5 * time.Second
	// maxStandings bounds the cache of queues that the plan lacks.
	maxStandings = 10_000
)

// listener feeds one vhost's firehose to its tally.
type listener struct {
	config    *config.Config
	plan      *mapper.VhostPlan
	conn      *tap.Conn
	firehose  *tap.Firehose
	budget    *budget
	sample    *Sample
	tally     *tally
	standings map[string]standing
}

// standing is what has been found out about a queue that the plan lacks.
type standing uint8

const (
	unplanned standing = iota // a new plan would give it a twin
	skippable                 // a new plan would skip it
	absent
)

func newListener(ctx context.Context, o Options, plan *mapper.VhostPlan, b *budget) (l *listener, err error) {
	l = &listener{config: o.Estate.Config, plan: plan, budget: b, sample: o.Sample, standings: map[string]standing{}}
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
	end := ctx.Done()
	ctx = context.WithoutCancel(ctx) // a cancelled call would cut the connection
	if err := l.read(ctx, end, 0); err != nil {
		return err
	}
	if err := l.firehose.Shut(ctx); err != nil {
		return err
	}
	backlog, cancel := context.WithTimeout(ctx, backlogLimit)
	defer cancel()
	if err := l.read(ctx, backlog.Done(), backlogQuiet); err != nil {
		return err
	}
	dropped, queued, err := l.firehose.Missed(ctx)
	l.tally.vhost.TracesMissed = dropped || queued && !l.budget.spent()
	return err
}

// read takes traces until end or, if quiet is set, until none comes for that long.
func (l *listener) read(ctx context.Context, end <-chan struct{}, quiet time.Duration) error {
	for !l.budget.spent() {
		var silence <-chan time.Time
		if quiet > 0 {
			silence = time.After(quiet)
		}
		select {
		case <-end:
			return nil
		case <-silence:
			return nil
		case d, open := <-l.firehose.Deliveries():
			if !open {
				return l.firehose.Err()
			}
			if err := errors.Join(l.observe(ctx, &d.Message), l.firehose.Ack(ctx, d.Tag)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *listener) observe(ctx context.Context, m *amqpside.Message) error {
	trace, ok := tap.ReadTrace(m)
	byName := trace.Visible.Exchange == ""
	if !ok || byName && isOurs(trace.Visible.RoutingKey) || !l.budget.take() {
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
	example := l.tally.add(o)
	if l.sample != nil {
		return l.sample.add(example)
	}
	return nil
}

func isOurs(queue string) bool { return strings.HasPrefix(queue, amqpside.ReservedPrefix) }

func (l *listener) standingOf(ctx context.Context, name string) (standing, error) {
	queue := amqpside.Queue{Name: name}
	if queue.ServerNamed() || strings.HasPrefix(name, "amq.rabbitmq.reply-to") {
		return skippable, nil
	}
	s, known := l.standings[name]
	if known {
		return s, nil
	}
	options, _ := l.config.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: l.plan.Name, Queues: []amqpside.Queue{queue}}}})
	if options.Vhosts[l.plan.Name].Queues[name].Mode == mapper.Skip {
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
