package assumptions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

var removal = assumption{
	id:          "scratch-cleanup",
	claim:       "All that the trials made is removed, with what a killed run left",
	reliance:    noPlan,
	consequence: "What stays takes up endpoints, and up to 3 MB of spool each.",
	fix:         "Run doctor again, which removes it, or delete it by hand.",
}

// sweeper removes what runs have left. A run is alive while its lease has a consumer.
type sweeper struct {
	scratch *scratch
	// patience is how long a run may take from making its lease to binding it.
	patience time.Duration

	// starting holds runs that had only a lease, with no consumer, at the time seen.
	starting []runID
	seen     time.Time
	removed  int
	problems []string
	transcript
}

// sweepKilled returns how many endpoints it has freed.
func (s *sweeper) sweepKilled(ctx context.Context, others map[runID][]object) (freed int) {
	for run, objects := range others {
		switch {
		case !s.isDead(ctx, run):
		case slices.Equal(objects, []object{leaseOf(run)}):
			s.starting = append(s.starting, run)
		default:
			freed += s.sweep(ctx, objects)
		}
	}
	s.seen = time.Now()
	return freed
}

// sweepStarting takes a second look at the runs that may have been just starting.
func (s *sweeper) sweepStarting(ctx context.Context) {
	if len(s.starting) == 0 || !retry.Sleep(ctx, s.patience-time.Since(s.seen)) {
		return
	}
	for _, run := range s.starting {
		if s.isDead(ctx, run) {
			s.sweep(ctx, []object{leaseOf(run)})
		}
	}
}

func (s *sweeper) isDead(ctx context.Context, run runID) bool {
	lease := s.scratch.vpn.path(semp.Monitor, target.Queue, leaseOf(run).name)
	consumers, err := s.scratch.client.List(ctx, lease.Join("txFlows"))
	if err != nil && !semp.Is(err, semp.CodeNotFound) {
		s.problems = append(s.problems, fmt.Sprintf("what is under %s/%s/, not knowing whether that run has ended (%v)", endpointRoot, run, err))
		return false
	}
	return len(consumers) == 0
}

func (s *sweeper) sweep(ctx context.Context, objects []object) (freed int) {
	for _, o := range objects {
		if !s.remove(ctx, o) {
			continue
		}
		s.removed++
		if o.kind.IsEndpoint() {
			freed++
		}
	}
	return freed
}

// sweepOwn removes the lease, and tries again what a trial failed to remove.
func (s *sweeper) sweepOwn(ctx context.Context) {
	for _, o := range s.scratch.remaining() {
		s.remove(ctx, o)
	}
}

func (s *sweeper) remove(ctx context.Context, o object) (existed bool) {
	existed, err := s.scratch.remove(s.recording(ctx), o)
	if err != nil {
		s.problems = append(s.problems, fmt.Sprintf("%s (%v)", o, err))
	}
	return existed
}

func (s *sweeper) verdict() verdict {
	v := verdict{outcome: checkup.Pass, replies: s.all()}
	switch {
	case len(s.problems) > 0:
		v.outcome, v.observed = checkup.Fail, "could not remove "+strings.Join(s.problems, "; ")
	case s.removed > 0:
		v.observed = "also removed " + term.Count(s.removed, "object") + " of an earlier run"
	}
	return v
}
