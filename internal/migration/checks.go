package migration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/refusals"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

func refusal(queue, format string, args ...any) error {
	return fmt.Errorf("queue %q %s", queue, fmt.Sprintf(format, args...))
}

// check gives every reason why the cutover could lose messages, or could not finish.
func (s surveyor) check(ctx context.Context, it *itinerary) error {
	if s.source.Queues().Shared {
		return errors.New(refusals.CompetingBridges)
	}
	goal, err := it.goal()
	if err != nil {
		return err
	}
	emptied := it.queuesThat(discard, putBack)
	startingToDrain := it.queuesWhose(func(m move) bool { return (m.from == journal.Emptying || m.from == journal.Adopted) && m.to.Drains() })
	return errors.Join(
		s.checkBridge(ctx),
		checkLegacyUnread(ctx, s.conn, startingToDrain),
		checkTwinsUnread(ctx, s.admin, it.now, emptied),
		checkNotOwed(ctx, s.source, it.now.Name, emptied),
		s.checkPermissions(ctx, it, goal),
		s.checkGivingUp(ctx, it),
		s.checkUnknown(ctx, it),
		s.checkBindable(it),
		s.checkOnlyCopies(ctx, it),
		checkKinds(it),
		checkGoal(it, goal),
	)
}

// checkBridge refuses an active bridge that would not follow the journal.
func (s surveyor) checkBridge(ctx context.Context) error {
	const patience = 3 * time.Second // for one that has just been killed, or has just started
	tooOld := errors.New("the active bridge is of an earlier release: upgrade it first")
	noJournal := errors.New(`the active bridge keeps no journal: set "management" in its source, and restart it`)
	return retry.For(ctx, patience, func(err error) bool { return errors.Is(err, tooOld) || errors.Is(err, noJournal) }, func() error {
		depth, err := depthOf(ctx, s.conn, tap.Durable().Tap)
		if err != nil {
			return err
		}
		if depth.Consumers == 0 {
			return nil
		}
		leased, err := hasLease(ctx, s.conn)
		if err != nil {
			return err
		}
		if !leased {
			return tooOld
		}
		versions, err := s.stages.journal.Load(ctx)
		if err == nil && len(versions) == 0 {
			return noJournal
		}
		return err
	})
}

func checkLegacyUnread(ctx context.Context, conn *tap.Conn, queues []string) error {
	var problems []error
	for _, queue := range queues {
		switch depth, err := depthOf(ctx, conn, queue); {
		case errors.Is(err, tap.ErrLocked):
			problems = append(problems, refuseExclusive(queue))
		case err != nil:
			return err
		case depth.Consumers > 0:
			problems = append(problems, refusal(queue, "still has consumers on RabbitMQ: stop them first"))
		}
	}
	return errors.Join(problems...)
}

func refuseExclusive(queue string) error {
	return refusal(queue, `is exclusive to another connection, so it cannot be drained: give it mode = "skip"`)
}

func checkTwinsUnread(ctx context.Context, admin target.Admin, p *journal.Plan, queues []string) error {
	var problems []error
	for _, queue := range queues {
		consumers, err := admin.Consumers(ctx, p.VPN, p.Queue(queue).Endpoint)
		if err != nil {
			return err
		}
		if consumers > 0 {
			problems = append(problems, refusal(queue, "has consumers on its twin: stop them until the cutover is done"))
		}
	}
	return errors.Join(problems...)
}

// checkNotOwed is for a twin that is to be emptied. Replayed after that, a message
// would be a duplicate, or go to a twin that nobody reads.
func checkNotOwed(ctx context.Context, source config.Source, vhost string, queues []string) error {
	if len(queues) == 0 {
		return nil
	}
	problems := map[string]error{}
	err := bridge.EachParked(ctx, source, vhost, func(m bridge.Parked) error {
		for _, queue := range m.Owed {
			if slices.Contains(queues, queue) {
				problems[queue] = refusal(queue, "is owed parked messages: replay them first")
			}
		}
		return nil
	})
	for _, queue := range slices.Sorted(maps.Keys(problems)) {
		err = errors.Join(err, problems[queue])
	}
	return err
}

func (s surveyor) checkPermissions(ctx context.Context, it *itinerary, goal *journal.Plan) error {
	var needed []tap.Permission
	for _, queue := range it.queuesWhose(func(m move) bool { return m.to.Drains() }) {
		needed = append(needed, tap.Permission{Right: tap.ReadQueue, Name: queue})
	}
	var problems []error
	unread := it.queuesThat(discard) // checkLegacyUnread looks at these
	for _, queue := range it.queuesWhose(func(m move) bool { return m.to.Drains() || slices.Contains(m.actions, putBack) }) {
		if slices.Contains(unread, queue) {
			continue
		}
		switch _, err := s.conn.Inspect(ctx, queue); {
		case errors.Is(err, tap.ErrLocked):
			problems = append(problems, refuseExclusive(queue))
		case !errors.Is(err, tap.ErrNotFound):
			problems = append(problems, err)
		}
	}
	before, after := it.now.LegacyBindings(), goal.LegacyBindings()
	for _, queue := range it.queuesThat(unbind, rebind) {
		needed = append(needed, tap.ToBind(it.now.Source, queue, slices.Concat(before[queue], after[queue]))...)
	}
	for _, permission := range needed {
		problems = append(problems, s.conn.Check(ctx, permission))
	}
	return errors.Join(problems...)
}

// checkUnknown refuses a queue that would start in its mode although its twin holds
// messages. Nothing tells whether they are copies.
func (s surveyor) checkUnknown(ctx context.Context, it *itinerary) error {
	unknown := slices.DeleteFunc(it.now.CutOver(), func(queue string) bool {
		if it.last == nil {
			return false
		}
		_, known := it.last.Stage(queue)
		return known
	})
	if len(unknown) == 0 {
		return nil
	}
	loads, err := s.admin.Loads(ctx, it.now.VPN)
	for _, queue := range unknown {
		if depth := loads[it.now.Queue(queue).Endpoint].Depth; depth > 0 {
			err = errors.Join(err, refusal(queue, "has no stage in the journal, and nothing tells whether the %d messages in its twin are copies: "+
				"first run the bridge with the mode that the queue has had so far", depth))
		}
	}
	return err
}

func (s surveyor) checkGivingUp(ctx context.Context, it *itinerary) error {
	var problems []error
	for _, queue := range it.queuesWhose(func(m move) bool { return m.to == journal.Skipped }) {
		if !s.prune {
			problems = append(problems, refusal(queue, "is %s, and skipping it would cut its consumers on the target off: "+
				"give it another mode, or pass --prune", it.now.Stages[queue]))
			continue
		}
		waiting, err := hasWaitingCopies(ctx, s.conn, queue)
		if waiting {
			err = refusal(queue, "has messages waiting on RabbitMQ for its twin: make room there, and let it catch up first")
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// checkKinds refuses the queues and twins that cannot take their moves.
func checkKinds(it *itinerary) error {
	var problems []error
	draining, discarded, goingBack := it.queuesWhose(func(m move) bool { return m.to.Drains() }), it.queuesThat(discard), it.queuesThat(putBack)
	rebound := it.queuesThat(rebind)
	for i, q := range it.now.Queues {
		step := refusals.Step{
			Drains: slices.Contains(draining, q.Name), Discards: slices.Contains(discarded, q.Name),
			PutsBack: slices.Contains(goingBack, q.Name), Rebinds: slices.Contains(rebound, q.Name),
		}
		if why := refusals.OfKind(it.now.Source.Queues[i], &q, step); why != "" {
			problems = append(problems, refusal(q.Name, "%s", why))
		} else if (step.PutsBack || step.Rebinds) && it.now.HasPile(q.Name) {
			problems = append(problems, refusal(q.Name, "has a twin that may hold what an earlier selector passed over, which must not go back"))
		}
	}
	return errors.Join(problems...)
}

// checkGoal judges the plan that the cutover would end with.
func checkGoal(it *itinerary, goal *journal.Plan) error {
	var problems []error
	moving := it.queuesWhose(func(m move) bool { return m.to == journal.Moved })
	var proofs []prover.Result
	if len(moving) > 0 {
		proofs = prover.Prove(goal.VhostPlan, nil)
	}
	twins, _ := settings.Map(goal.VhostPlan)
	for i, q := range goal.Queues {
		if dead, _ := twins[i].Attributes[target.DeadMsgQueue].(string); goal.StageOfTwin(dead) == journal.Mirrored && !twins[i].Delays {
			problems = append(problems, refusal(q.Name, "dead-letters to queue %q, whose mirrored twin nobody reads: move both together", dead))
		}
		if !slices.Contains(moving, q.Name) {
			continue
		}
		if why := refusals.OfVerdict(proofs[i].Verdict); why != "" {
			problems = append(problems, refusal(q.Name, "%s", why))
		}
	}
	return errors.Join(problems...)
}

// checkInEffect refuses a cutover whose config is not the bridge's in what the cutover makes
// final. One of the two is stale, and its topics or names would stay until a rollback.
func checkInEffect(it *itinerary) error {
	if it.last == nil {
		return nil
	}
	const advice = "in this config than in the plan in effect: bring the config up to date, or first run or reload the bridge with it"
	var problems []error
	// Whichever queues move, since each step would put the config's in effect, and the bridge its own again.
	for _, queue := range it.last.Renamed(it.now) {
		problems = append(problems, refusal(queue, "has another twin %s", advice))
	}
	for _, x := range it.last.Superseded(it.now) {
		problems = append(problems, fmt.Errorf("exchange %q has other topics %s", x.Name, advice))
	}
	return errors.Join(problems...)
}
