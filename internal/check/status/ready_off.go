package status

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Scope is what is to be switched off.
type Scope int

const (
	// WholeBroker includes the vhosts that the config leaves out.
	WholeBroker Scope = iota
	// OwnVhosts are those of the estate.
	OwnVhosts
)

// countLag outlasts the five seconds after which a quorum queue, a stream or a node reports anew.
const countLag = 6 * time.Second

// MaySwitchOff tells whether anything still needs RabbitMQ.
func MaySwitchOff(ctx context.Context, e *estate.Estate, open target.Opener, scope Scope) (*Readiness, error) {
	var vhosts []string
	for _, p := range e.Plan.Vhosts {
		vhosts = append(vhosts, p.Name)
	}
	question := "May RabbitMQ be switched off?"
	if scope == OwnVhosts {
		question = fmt.Sprintf("May RabbitMQ be switched off, as far as vhost %s goes?", strings.Trim(fmt.Sprintf("%q", vhosts), "[]"))
	}
	r, err := newReadiness(e, question)
	if err != nil {
		return nil, err
	}
	api := management.New(*e.Config.Source.Management)
	defer api.Close()
	// The name tells this run's connections from those of another.
	purpose := "status " + strings.ToLower(rand.Text()[:8])
	source := e.Config.Source
	s := &switchOff{answer: r, api: api, user: source.Management.Username, scope: scope, vhosts: vhosts, probe: source.Tap("", purpose).Name}
	if s.earlier, err = addresses(ctx, api); err != nil {
		return nil, err
	}
	for _, p := range e.Plan.Vhosts {
		standing, err := look(ctx, e, p, open)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		q, err := beginInquiry(ctx, r, standing, open, purpose)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		defer q.close()
		s.inquiries = append(s.inquiries, q)
	}
	if err := s.ask(ctx); err != nil {
		return nil, err
	}
	for _, q := range s.inquiries {
		q.checkOpen(ctx)
	}
	r.Ready = len(r.Reasons) == 0
	return r, nil
}

// switchOff is the question for all vhosts together.
type switchOff struct {
	answer    *Readiness
	api       *management.Client
	user      string // of the management API
	scope     Scope
	vhosts    []string
	inquiries []*inquiry
	// probe is the name of the inquiries' own connections.
	probe string
	// earlier holds the addresses of the connections that came before those,
	// and caughtUp is when the statistics were first seen to have ours.
	earlier  map[string]bool
	caughtUp time.Time
	// quietSince is when an application may last have been connected. Later counts miss none of its messages.
	quietSince time.Time
}

// ask waits for counts that lag only while the answer could still be yes.
func (s *switchOff) ask(ctx context.Context) error {
	if err := s.each(func(q *inquiry) error { return q.checkDependence(ctx) }); err != nil {
		return err
	}
	sight, err := s.api.Sight(ctx)
	if err != nil {
		return err
	}
	s.checkSight(sight)
	if s.scope == WholeBroker {
		if err := s.checkOtherVhosts(ctx); err != nil {
			return err
		}
	}
	s.quietSince = time.Now()
	if err := s.checkClients(ctx, sight); err != nil {
		return err
	}
	waits := len(s.answer.Reasons) == 0 && slices.ContainsFunc(s.inquiries, (*inquiry).hasLaggingCounts)
	if waits && !retry.Sleep(ctx, time.Until(s.quietSince.Add(countLag))) {
		return ctx.Err()
	}
	if err := s.each(func(q *inquiry) error { return q.checkEmpty(ctx) }); err != nil || !waits {
		return err
	}
	return s.checkClients(ctx, sight)
}

func (s *switchOff) each(check func(*inquiry) error) error {
	for _, q := range s.inquiries {
		if err := check(q); err != nil {
			return fmt.Errorf("vhost %q: %w", q.Name, err)
		}
	}
	return nil
}

func (s *switchOff) checkSight(sight management.Sight) {
	if !sight.Monitors {
		s.answer.object("cannot see other users' connections and vhosts: user %q needs the monitoring tag", s.user)
	}
	if !sight.Statistics {
		s.answer.object("cannot see who is connected, or what they hold: RabbitMQ's statistics are disabled")
	}
}

// checkOtherVhosts leaves their connections to checkClients.
func (s *switchOff) checkOtherVhosts(ctx context.Context) error {
	const advice = "add it to the config, or ask about the others alone with --vhost"
	all, err := s.api.VhostNames(ctx, nil)
	if err != nil {
		return err
	}
	for _, vhost := range all {
		if slices.Contains(s.vhosts, vhost) {
			continue
		}
		queues, err := s.api.QueueNames(ctx, vhost, "")
		queues = slices.DeleteFunc(queues, func(name string) bool { return strings.HasPrefix(name, amqpside.ReservedPrefix+"events.") })
		switch {
		case errors.Is(err, management.ErrNotFound): // it has just been deleted
		case errors.Is(err, management.ErrDenied):
			s.answer.objectIn(vhost, "user %q cannot see into it: grant any permission there, even \"^$\"", s.user)
		case err != nil:
			return err
		case len(queues) > 0:
			s.answer.objectIn(vhost, "it has %s, but is not in the plan: %s", term.Count(len(queues), "queue"), advice)
		}
	}
	return nil
}

// checkDependence objects to each queue and link that needs RabbitMQ, whatever it holds.
func (q *inquiry) checkDependence(ctx context.Context) error {
	reached := q.routing.reachAll()
	for _, name := range q.unskipped(reached) {
		if why := q.dependence(name, reached[name]); why != "" && !q.onlyDelays[name] {
			q.object("%s", why)
		}
		q.checkTwin(name)
		q.checkPileUp(name)
	}
	q.checkReturnedBreaches()
	q.checkOrphans(q.plan.Exchanges...)
	for _, kept := range q.Kept { // with the journal gone, the config is all that describes the target
		q.object("what is in effect is not the config's: %s", kept)
	}
	q.checkDelaysReplaced()
	q.checkWaitQueues()
	for _, name := range q.routing.federatedExchanges() {
		q.object("exchange %q is federated, and only RabbitMQ gets what its upstream brings", name)
	}
	shovels, err := q.gauge.api.Shovels(ctx, q.Name)
	if errors.Is(err, management.ErrDenied) {
		q.object("cannot see whether it has shovels: the user needs the policymaker tag")
		return nil
	}
	for _, name := range shovels {
		q.object("shovel %q still needs RabbitMQ", name)
	}
	return err
}

// unskipped names the queues, planned or live, that the config does not give up. One that
// is skipped only because it goes with its client is not given up while it is bound.
func (q *inquiry) unskipped(bound map[string]path) []string {
	live := q.standing.Live
	options, _ := q.standing.Config.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{*live}})
	names := slices.Collect(maps.Keys(q.plan.Stages))
	for _, queue := range live.Queues {
		_, isBound := bound[queue.Name]
		isSkipped := options.Vhosts[live.Name].Queues[queue.Name].Mode == mapper.Skip
		isGivenUp := isSkipped && !queue.Exclusive && !queue.ServerNamed()
		if !isGivenUp && (isBound || !frameworks.Private(queue)) {
			names = append(names, queue.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkWaitQueues objects to messages in the twin of a wait queue, which never passes them on.
func (q *inquiry) checkWaitQueues() {
	for _, name := range q.plan.MayBeWaitQueues() {
		twin := q.census.endpoint(q.plan.Queue(name).Endpoint)
		if q.plan.Stages[name] != "" && q.plan.Stages[name].HoldsOriginals() && twin.holdsMessages() && !twin.hasConsumers() {
			q.object("the twin of queue %q holds %s with no consumer, and cannot dead-letter them as a wait queue does", name, term.Count(*twin.Messages, "message"))
		}
	}
}

// hasLaggingCounts reports whether there may be messages that no list would have at once.
func (q *inquiry) hasLaggingCounts() bool {
	return q.hasBridge() || slices.ContainsFunc(q.standing.Live.Queues, func(queue amqpside.Queue) bool { return queue.Type != amqpside.Classic })
}

func (q *inquiry) checkEmpty(ctx context.Context) error {
	if err := q.gauge.list(ctx); err != nil {
		return err
	}
	if err := q.checkLegacyQueuesEmpty(ctx); err != nil {
		return err
	}
	if err := q.checkNothingWaits(ctx); err != nil {
		return err
	}
	if err := q.checkTap(ctx); err != nil {
		return err
	}
	waited := q.Waiting
	if err := q.readOwnQueues(ctx, q.standing, q.gauge); err != nil {
		return err
	}
	if len(waited) == 0 && len(q.Waiting) > 0 {
		q.object("copies have begun to wait on RabbitMQ for a twin")
	}
	if q.Parked > 0 {
		q.object("the parked queue holds %s", term.Count(q.Parked, "message"))
	}
	if f := q.Forwarding; f != nil && f.Messages > 0 {
		q.object("replies to callers on the target still wait on RabbitMQ")
	}
	q.checkNotices()
	return q.checkRepliesDelivered(ctx)
}

// checkRepliesDelivered objects to replies that only a bridge can take to their callers, which may be on the target by now.
func (q *inquiry) checkRepliesDelivered(ctx context.Context) error {
	if !q.plan.Replies {
		return nil
	}
	depth, err := q.census.admin.Depth(ctx, q.plan.VPN, q.plan.ReplyQueue().Endpoint)
	if depth > 0 {
		q.object("the reply queue on the target holds %s that a bridge has yet to deliver", term.Count(depth, "message"))
	}
	return err
}

// checkLegacyQueuesEmpty goes by the list, which has those that no plan knows.
func (q *inquiry) checkLegacyQueuesEmpty(ctx context.Context) (err error) {
	for _, name := range slices.Sorted(maps.Keys(q.gauge.listed)) {
		if strings.HasPrefix(name, amqpside.ReservedPrefix) {
			continue
		}
		load := q.gauge.fromList(name)
		if q.gauge.listed[name].Type != amqpside.Classic && !load.holdsMessages() {
			if load, err = q.gauge.ask(ctx, name); err != nil {
				return err
			}
		}
		if load.holdsMessages() {
			q.object("queue %q holds %s on RabbitMQ", name, term.Count(*load.Messages, "message"))
		} else if load.Messages == nil && !load.isMissing() {
			q.object("cannot see how many messages queue %q holds on RabbitMQ", name)
		}
	}
	return nil
}
