package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// site is one vhost on both brokers.
type site struct {
	*journal.Standing
	subjects []*subject
	api      *management.Client
	counting management.Counting
	conn     *tap.Conn
	target   target.Target
	admin    target.Admin
	log      *slog.Logger

	// An interrupt cancels the work until spare is called. From then on it only closes the window early.
	interrupted <-chan struct{}
	spare       func() bool
}

func (s *site) announceWindow(length time.Duration) {
	s.spare()
	s.log.Info("the window is open", "for", length)
}

func (s *site) connect(ctx context.Context, open target.Opener) (err error) {
	s.target = open(s.Plan.Name)
	if s.admin, err = s.target.Admin(); err != nil {
		return err
	}
	if err := s.CheckTarget(s.Versions); err != nil {
		return err
	}
	s.conn, err = tap.Dial(ctx, s.Config.Source.Tap(s.Plan.Name, "reconcile"))
	return err
}

func (s *site) close() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.target != nil {
		s.target.Close()
	}
}

// tally reads the twins' own counters.
func (s *site) tally(ctx context.Context) (tallies, error) {
	kinds := []*target.Kind{target.Queue}
	if slices.ContainsFunc(s.subjects, func(it *subject) bool { return it.SelectorBy == mapper.ByEndpoint }) {
		kinds = append(kinds, target.TopicEndpoint)
	}
	loads, err := s.admin.Loads(ctx, s.Plan.VPN, kinds...)
	counted := tallies{}
	for endpoint, load := range loads {
		counted[endpoint] = load.Tally
	}
	return counted, err
}

func (s *site) takeStock(ctx context.Context) (taken stock, err error) {
	if taken.counters, err = s.api.Counters(ctx, s.Plan.Name); err != nil {
		return taken, err
	}
	err = s.askDepths(ctx, &taken)
	return taken, err
}

// askDepths follows a message's way, so that one that moves on meanwhile is not missed.
func (s *site) askDepths(ctx context.Context, taken *stock) error {
	queues := []string{tapQueue}
	for _, it := range s.subjects {
		own := it.ownCarriers()
		if it.deadLetters != noDeadLetters && !slices.Contains(own, it.Name) {
			own = append(own, it.Name)
		}
		for _, queue := range own {
			if _, exists := taken.counters[queue]; exists && (queue != it.Name || !it.leased) {
				queues = append(queues, queue)
			}
		}
	}
	taken.depths, taken.prefetch = map[string]tap.Depth{}, s.Config.Source.Prefetch()
	for _, queue := range append(queues, parkedQueue) {
		depth, err := s.lowestDepth(ctx, queue)
		switch {
		case err == nil:
			taken.depths[queue] = depth
		case errors.Is(err, tap.ErrNotFound):
		case errors.Is(err, tap.ErrRefused) && queue != tapQueue: // the statistics must do
		default:
			return err
		}
	}
	return nil
}

// lowestDepth looks more than once, so that a message that is just passing is not taken for a backlog.
func (s *site) lowestDepth(ctx context.Context, queue string) (tap.Depth, error) {
	const looks, pause = 4, 10 * time.Millisecond
	lowest, err := s.conn.Inspect(ctx, queue)
	for look := 1; err == nil && look < looks && lowest.Ready > 0 && lowest.Consumers > 0; look++ {
		retry.Sleep(ctx, pause)
		var depth tap.Depth
		depth, err = s.conn.Inspect(ctx, queue)
		lowest.Ready = min(lowest.Ready, depth.Ready)
	}
	return lowest, err
}

// observation is what a method has found out about a vhost.
type observation struct {
	from, to time.Time
	stocks   stocks
	queues   []Queue // in the order of the subjects
	// byName counts what was published to the default exchange, or is zero if that is unknown.
	byName int64
}

// blindError ends an observation whose receipt is to say "cannot tell".
type blindError struct{ error }

func lostSight(err error) error {
	return blindError{fmt.Errorf("lost sight of a broker in the window: %w", err)}
}

func pause(ctx context.Context, d time.Duration) error {
	retry.Sleep(ctx, d)
	return ctx.Err()
}
