package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/mapper"
)

// Cutover brings one vhost's queues from their stages to the config's modes.
//
// Every step can be repeated, and a stage is stored before anything that relies
// on it is done. So a cutover that is killed goes on when it is run again. It
// runs a bridge of its own, which stands by if another is active.
type Cutover struct {
	// Quiet is how long a queue must get nothing by the default exchange before it moves.
	Quiet time.Duration
	// Steps is what Run will do. It is empty if the vhost is as configured.
	Steps []Step

	*worker
	configured *proposal
	control    *tap.Conn
	semp       *provision.Target
	signals    *tap.Consumer
}

// Step is one thing to do to some queues.
type Step struct {
	What   string
	Queues []string
	do     func(context.Context, []string) error
}

func quietOptions(e *estate.Estate) *Options {
	return &Options{Estate: e, Log: slog.New(slog.DiscardHandler), Stats: new(Stats)}
}

// PlanCutover works out the steps, and checks that they may begin. It changes
// nothing. The caller closes the result.
func PlanCutover(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, log *slog.Logger) (*Cutover, error) {
	o := quietOptions(e)
	o.Apply, o.Log = true, log
	if err := o.check(e); err != nil {
		return nil, err
	}
	if e.Config.Source.Management == nil {
		return nil, errors.New(`cutover keeps its progress on RabbitMQ: set the source's "management"`)
	}
	c := &Cutover{worker: newWorker(o, e, p)}
	c.configured, c.keeper.cuttingOver = c.latest.Load(), true
	var err error
	if c.semp, err = provision.Open(c.target, p.Name); err != nil {
		return nil, err
	}
	if c.control, err = tap.Dial(ctx, c.source.Tap(p.Name, "cutover")); err == nil {
		err = c.plan(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close disconnects.
func (c *Cutover) Close() {
	c.disconnect()
	c.semp.Close()
	if c.control != nil {
		c.control.Close()
	}
}

// moves sorts the queues by what has to happen to them.
type moves struct{ leave, rebind, redrain, back, resume, settle, release []string }

func (c *Cutover) sort(ctx context.Context, now *edition) (m moves, err error) {
	deployed, err := c.semp.Compare(ctx, now.plan, nil)
	if err != nil {
		return m, err
	}
	for _, q := range c.configured.plan.Queues {
		s := now.stages[q.Name]
		add := func(condition bool, list *[]string) {
			if condition && q.Mode != mapper.Skip {
				*list = append(*list, q.Name)
			}
		}
		add((s == mirrored || s == emptying) && q.Mode != mapper.Mirror, &m.leave)
		add(s.mode() == mapper.Moved && q.Mode != mapper.Moved, &m.rebind)
		add(s == returning && q.Mode != mapper.Mirror || s.mode() == mapper.Moved && q.Mode == mapper.Drain, &m.redrain)
		add(s != mirrored && s != emptying && q.Mode == mapper.Mirror, &m.back)
		add(s != mirrored && q.Mode == mapper.Mirror, &m.resume)
		add(s != moved && q.Mode == mapper.Moved, &m.settle)
		if s == draining && q.Mode == mapper.Drain { // a killed cutover may have left its subscriptions on
			add(slices.ContainsFunc(deployed.Changes, func(change provision.Change) bool { return twinOf(change) == q.Endpoint }), &m.redrain)
		}
		if q.Mode == mapper.Moved {
			bindings, err := c.api.QueueBindings(ctx, c.vhost, q.Name)
			if err != nil {
				return m, err
			}
			add(s != moved || len(bindings) > 0, &m.release)
		}
	}
	return m, nil
}

func (c *Cutover) plan(ctx context.Context) error {
	if err := c.ledger.load(ctx); err != nil {
		return err
	}
	whole, err := keepMoved(c.configured.estate.Config, c.configured.plan, c.ledger.newest())
	if err != nil {
		return err
	}
	c.configured = &proposal{estate: c.configured.estate, plan: whole}
	now, err := c.ledger.staged(c.configured)
	if err != nil {
		return err
	}
	m, err := c.sort(ctx, now)
	if err == nil {
		err = c.checkMoves(ctx, now, m)
	}
	to := func(s stage) func(context.Context, []string) error {
		return func(ctx context.Context, queues []string) error { return c.restage(ctx, queues, s) }
	}
	provisionAs := func(s stage, which func(provision.Change) bool) func(context.Context, []string) error {
		return func(ctx context.Context, queues []string) error { return c.provision(ctx, queues, s, which) }
	}
	c.Steps = slices.DeleteFunc([]Step{
		{"stop feeding the twin, and flush the tap", m.leave, to(emptying)},
		{"remove the twin's subscriptions", m.leave, provisionAs(emptying, c.isUnsubscribing)},
		{"discard the twin's copies", m.leave, c.discard},
		{"give the twin its real settings", m.leave, provisionAs(draining, anyChange)},
		{"start draining the legacy queue", m.leave, to(draining)},

		{"bind the legacy queue again", m.rebind, c.rebind},
		{"feed the twin from the legacy queue again", m.redrain, to(draining)},
		{"remove the twin's subscriptions", m.redrain, provisionAs(draining, anyChange)},

		{"stop feeding the twin, and flush the tap", m.back, to(returning)},
		{"remove the twin's subscriptions", m.back, provisionAs(returning, c.isUnsubscribing)},
		{"return what is sent to the twin by name", m.back, provisionAs(mirrored, c.isOnReturnQueue)},
		{"put what the twin holds back into the legacy queue", m.back, c.putBack},
		{"give the twin its subscriptions and mirror settings", m.resume, provisionAs(mirrored, anyChange)},
		{"mirror again", m.resume, to(mirrored)},

		{"wait for the backlog, and watch for default-exchange traffic", m.settle, c.awaitQuiet},
		{"switch the twin's subscriptions on", m.settle, provisionAs(moved, anyChange)},
		{"feed the twin from the tap", m.settle, to(moved)},
		{"unbind the legacy queue, and empty it", m.release, c.release},
	}, func(s Step) bool { return len(s.Queues) == 0 })
	if len(c.Steps) > 0 && c.queues.Shared { // its markers would flush only one of the consumers
		return errors.New("a cutover takes one active bridge: turn competing_consumers off")
	}
	return err
}

// Run takes the steps, and calls started before each.
func (c *Cutover) Run(ctx context.Context, started func(Step)) (err error) {
	// The queue is exclusive, so it is also the lock against a second cutover.
	// That of one just killed takes a moment to go.
	for attempt, pause := 0, new(backoff); ; attempt++ {
		if err = c.control.DeclareExclusive(ctx, signalQueue); err == nil {
			break
		}
		if attempt == 7 || !pause.wait(ctx) {
			return fmt.Errorf("is another cutover running? %w", err)
		}
	}
	// Another cutover may have run since the steps were worked out.
	shown := fmt.Sprint(stepTexts(c.Steps))
	if err := c.plan(ctx); err != nil || len(c.Steps) == 0 {
		return err
	}
	if fmt.Sprint(stepTexts(c.Steps)) != shown {
		return errors.New("another cutover has changed the queues' stages, so nothing was done")
	}
	if c.signals, err = c.control.Consume(ctx, signalQueue, maxSignals); err != nil {
		return err
	}
	if err := startAll(ctx, []*worker{c.worker}); err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		c.run(running)
	}()
	defer func() {
		stop()
		<-stopped
	}()
	for _, step := range c.Steps {
		started(step)
		if err := step.do(ctx, step.Queues); err != nil {
			return fmt.Errorf("%s: %w", step.What, err)
		}
	}
	return nil
}

func stepTexts(steps []Step) (texts []string) {
	for _, s := range steps {
		texts = append(texts, fmt.Sprint(s.What, s.Queues))
	}
	return texts
}

// Bridges tell a cutover what they have seen through a queue that exists only while it runs.
const (
	signalQueue        = amqpside.ReservedPrefix + "cutover"
	sawDefaultExchange = "default-exchange"
	returnFlushed      = "return-flushed"
	signalInterval     = 200 * time.Millisecond
	maxSignals         = 10_000
)

func cutoverSignal(kind, subject string) *amqpside.Message {
	return &amqpside.Message{RoutingKey: signalQueue, Properties: amqpside.Properties{Type: kind}, Body: []byte(subject)}
}

// awaitSignal returns the subject of the first wanted signal, or "" once over fires.
func (c *Cutover) awaitSignal(ctx context.Context, over <-chan time.Time, kind string, subjects []string) (string, error) {
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-over:
			return "", nil
		case d, open := <-c.signals.Deliveries():
			if !open {
				return "", c.signals.Err()
			}
			if err := c.signals.Ack(ctx, d.Tag); err != nil || d.Type == kind && slices.Contains(subjects, string(d.Body)) {
				return string(d.Body), err
			}
		}
	}
}
