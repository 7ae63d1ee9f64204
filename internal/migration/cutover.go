package migration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// CutoverOptions steer a cutover.
type CutoverOptions struct {
	Estate *estate.Estate
	Open   target.Opener
	// Quiet is how long a queue must get nothing by the default exchange before it moves.
	Quiet time.Duration
	// Timeout limits each wait.
	Timeout time.Duration
	// Prune gives up what only the journal still has.
	Prune bool
	Log   *slog.Logger
}

// Cutover brings one vhost's queues from their stages to the config's modes. It
// runs a bridge of its own, which stands by if another is active.
type Cutover struct {
	// Steps is what Run will do. It is empty if the vhost is as configured.
	Steps []Step
	// Staying is where the steps fall short of the config.
	Staying Staying
	// Kept tells of the topics and twins' names that are not the config's as the cutover begins.
	Kept []string

	options CutoverOptions
	plan    *mapper.VhostPlan
	target  target.Target
	api     *journal.Vhost
	conn    *tap.Conn
	survey  surveyor
	steps   executor
	// demand is what the target lacks for the steps.
	demand *target.State
}

// Step is one thing to do to some queues.
type Step struct {
	What   string
	Queues []string
	// move is the zero value for a step that prunes.
	move move
	// action is "" for the step that stores the move's stage.
	action action
}

// PlanCutover works out the steps, and checks that they may begin. It changes
// nothing. The caller closes the result.
func PlanCutover(ctx context.Context, o CutoverOptions, p *mapper.VhostPlan) (*Cutover, error) {
	source := o.Estate.Config.Source
	if err := source.NeedManagement(); err != nil {
		return nil, err
	}
	c := &Cutover{options: o, plan: p, target: o.Open(p.Name), api: journal.OpenVhost(source.Management, p.Name)}
	admin, err := c.target.Admin()
	if err == nil {
		c.conn, err = tap.Dial(ctx, source.Tap(p.Name, "cutover"))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	wanted := journal.Wanted{Config: o.Estate.Config, Plan: p, Target: c.target.Address()}
	wait := retry.Waiter{Limit: o.Timeout, Log: o.Log}
	stages := &stageStore{journal: c.api.Journal(wanted), api: c.api, target: c.target, wanted: wanted, conn: c.conn, wait: wait, nudges: source.Tap(p.Name, "cutover")}
	c.survey = surveyor{stages: stages, conn: c.conn, admin: admin, source: source, prune: o.Prune}
	c.steps = executor{stages: stages, conn: c.conn, target: c.target, admin: admin, source: source, quiet: o.Quiet, wait: wait, log: o.Log}
	if c.Steps, err = c.look(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// look returns the steps as the brokers stand now.
func (c *Cutover) look(ctx context.Context) (steps []Step, err error) {
	it, err := c.survey.itinerary(ctx)
	if err != nil {
		return nil, err
	}
	c.Staying, c.Kept = it.staying, it.wanted.Kept(it.now)
	steps, c.demand, err = c.survey.steps(ctx, it)
	return steps, err
}

// Close disconnects, and gives up the lock.
func (c *Cutover) Close() {
	if c.steps.stages != nil {
		c.steps.stages.close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
	c.api.Close()
	c.target.Close()
}

// Run takes the lock and then the steps, and calls started before each.
func (c *Cutover) Run(ctx context.Context, started func(Step)) error {
	if err := takeLock(ctx, c.conn); err != nil {
		return err
	}
	// Another cutover may have run since the steps were shown.
	steps, err := c.look(ctx)
	if err != nil || len(steps) == 0 {
		return err
	}
	if slices.ContainsFunc(steps, func(s Step) bool { return !s.isAmong(c.Steps) }) {
		return errors.New("the queues no longer stand as they did when the steps were shown, so nothing was done: another cutover may have run")
	}
	if err := CheckTarget(ctx, c); err != nil {
		return err
	}
	if err := c.steps.provideForReplies(ctx); err != nil {
		return err
	}
	const maxSignals = 10_000
	if c.steps.signals, err = c.conn.Consume(ctx, bridge.SignalQueue, maxSignals); err != nil {
		return err
	}
	own, err := c.startBridge(ctx)
	if err != nil {
		return err
	}
	defer own.Stop()
	for _, step := range steps {
		started(step)
		if err := c.steps.take(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", step.What, err)
		}
	}
	return c.steps.confirm(ctx, steps)
}

func (s Step) isAmong(shown []Step) bool {
	wasShown := func(queue string) bool {
		return slices.ContainsFunc(shown, func(other Step) bool { return other.What == s.What && slices.Contains(other.Queues, queue) })
	}
	return !slices.ContainsFunc(s.Queues, func(queue string) bool { return !wasShown(queue) })
}

func (c *Cutover) startBridge(ctx context.Context) (*bridge.Bridge, error) {
	config := *c.options.Estate.Config
	config.Source.Vhosts = []string{c.plan.Name}
	one := &estate.Estate{Config: &config, Plan: &mapper.Plan{Vhosts: []*mapper.VhostPlan{c.plan}}}
	return bridge.Start(ctx, bridge.Options{Estate: one, Open: c.options.Open, Apply: true, CuttingOver: true, Log: c.options.Log, Stats: new(bridge.Stats)})
}
