package migration

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// stageStore is a cutover's way to the journal.
type stageStore struct {
	journal *journal.Journal
	api     *journal.Vhost
	target  target.Target
	wanted  journal.Wanted
	// conn holds the lock, so nothing is written without it.
	conn *tap.Conn
	wait retry.Waiter

	// Nudges have a connection of their own, since an alarm would block the lock's.
	nudges    tap.Options
	nudgeConn *tap.Conn
	nudger    *tap.Publisher
}

func (s *stageStore) close() {
	if s.nudgeConn != nil {
		s.nudgeConn.Close()
	}
}

// read loads the journal and then the live topology.
func (s *stageStore) read(ctx context.Context) (journal.Versions, journal.Wanted, error) {
	versions, err := s.journal.Load(ctx)
	wanted := s.wanted
	if err == nil {
		err = wanted.CheckTarget(versions)
	}
	if err == nil {
		err = s.api.Observe(ctx, &wanted, s.target, versions.Plan())
	}
	return versions, wanted, err
}

// planAt returns the plan that would follow last with the queues at the stage.
func planAt(wanted journal.Wanted, last *journal.Plan, queues []string, stage journal.Stage) (*journal.Plan, error) {
	wanted.Stages = map[string]journal.Stage{}
	for _, queue := range queues {
		wanted.Stages[queue] = stage
	}
	return wanted.Next(last)
}

// change describes one version to append.
type change struct {
	queues   []string
	from, to journal.Stage
	// reflush has the tap flushed even if the plan stays the same.
	reflush           bool
	prune, endReplies bool
}

// store appends the change, if its queues are at the stage it starts from. It returns
// once the active bridge has bound the tap for it, and has settled all that came before.
func (s *stageStore) store(ctx context.Context, c change) (*journal.Plan, error) {
	var stored journal.Versions
	err := s.wait.Until(ctx, "a bridge to bring the journal up to date", func() (missing string, err error) {
		stored, err = s.tryToStore(ctx, c)
		if errors.Is(err, journal.ErrConflict) || errors.Is(err, errNotMigrated) {
			return err.Error(), nil
		}
		return "", err
	})
	if err != nil {
		return nil, err
	}
	return stored.Plan(), s.awaitFlush(ctx, stored.Newest())
}

var errNotMigrated = errors.New("no bridge of this release has been active yet")

func (s *stageStore) tryToStore(ctx context.Context, c change) (journal.Versions, error) {
	versions, wanted, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	if len(versions) == 0 || !versions.Newest().Migrated() {
		return nil, errNotMigrated
	}
	last := versions.Plan()
	for _, queue := range c.queues {
		if stage, known := last.Stage(queue); known && stage != c.from {
			return nil, fmt.Errorf("queue %q is at the stage %s, and no longer at %s", queue, stage, c.from)
		}
	}
	wanted.Prune, wanted.EndReplies = c.prune, c.endReplies
	next, err := planAt(wanted, last, c.queues, c.to)
	if err != nil {
		return nil, err
	}
	versions, overtaken, err := s.journal.UpdateUnder(ctx, journal.Over(s.conn), last, func(v *journal.Version, _ journal.Versions) {
		v.SetPlan(next)
		v.OpenBlind(wanted.Unseen(last, next), v.ReadAt, journal.CauseTopology)
		if c.reflush {
			v.Reflush()
		}
		if c.from == journal.Moving && c.to == journal.Moved {
			v.Cover(c.queues)
		}
	})
	if err == nil && overtaken {
		err = journal.ErrConflict
	}
	return versions, err
}

func (s *stageStore) awaitFlush(ctx context.Context, v *journal.Version) error {
	if v.Settled() {
		return nil
	}
	s.nudge(ctx)
	return s.wait.Until(ctx, "the tap to be flushed", func() (string, error) {
		versions, err := s.journal.Load(ctx)
		if err != nil || versions.Newest().Flushed >= v.Since {
			return "", err
		}
		depth, err := depthOf(ctx, s.conn, tap.Durable().Tap)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("the active bridge has not got through it (%d messages are waiting, besides those it holds)", depth.Ready), nil
	})
}

// nudge saves the active bridge the wait for its next poll, which does as well.
func (s *stageStore) nudge(ctx context.Context) {
	if s.nudgeConn == nil {
		conn, err := tap.Dial(ctx, s.nudges)
		if err != nil {
			return
		}
		s.nudgeConn, s.nudger = conn, conn.NewPublisher()
	}
	for _, lease := range bridge.LeaseQueues {
		if s.nudger.Publish(ctx, &amqpside.Message{RoutingKey: lease}) == nil {
			return
		}
	}
}
