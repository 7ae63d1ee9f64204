package bridge

import (
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// planSet sorts the journal's plans by where the tap's head stands.
type planSet struct {
	// byPriority holds the plan of the next message of each priority.
	byPriority [math.MaxUint8 + 1]*journal.Plan
	// alsoForZero are earlier plans that a message without a priority may be of.
	alsoForZero []*journal.Plan
	// inForce holds all those, each once.
	inForce []*journal.Plan
	// passed are the plans that every priority has left, and needed the others. Both are oldest first.
	passed, needed []*journal.Plan
	newest         *journal.Plan
	// drainBegins is set while the tap may have bindings of a queue that some plan drains.
	drainBegins bool
}

func newPlanSet(versions journal.Versions, head *journal.Version, zeroMayLag bool) planSet {
	set := planSet{newest: versions.Plan()}
	plans := versions.Plans()
	indexAt := func(since int64) int {
		later := slices.IndexFunc(plans, func(v *journal.Version) bool { return v.Since > since })
		if later < 0 {
			return len(plans) - 1
		}
		return max(later-1, 0)
	}
	first := indexAt(head.Reached)
	earliest := len(plans)
	for priority := range set.byPriority {
		i := indexAt(head.PlanAt(uint8(priority)))
		set.byPriority[priority], earliest = plans[i].Plan, min(earliest, i)
	}
	if zeroMayLag {
		for _, v := range plans[first:indexAt(head.PlanAt(0))] {
			set.alsoForZero, earliest = append(set.alsoForZero, v.Plan), first
		}
	}
	for i, v := range plans {
		if i < earliest {
			set.passed = append(set.passed, v.Plan)
			continue
		}
		set.needed = append(set.needed, v.Plan)
		inForce := slices.Contains(set.byPriority[:], v.Plan) || slices.Contains(set.alsoForZero, v.Plan)
		if inForce && !slices.Contains(set.inForce, v.Plan) {
			set.inForce = append(set.inForce, v.Plan)
		}
	}
	set.drainBegins = tapsAndDrainsAQueue(plans[indexAt(head.Flushed):])
	return set
}

func tapsAndDrainsAQueue(versions journal.Versions) bool {
	tapped := map[string]bool{}
	for _, v := range versions {
		for queue, stage := range v.Plan.Stages {
			if tapped[queue] && !stage.Mode().Tapped() {
				return true
			}
			tapped[queue] = stage.Mode().Tapped()
		}
	}
	return false
}

// feeds reports whether any plan that is still needed has the orphan for a twin.
func (s planSet) feeds(o journal.Orphan) bool {
	return slices.ContainsFunc(s.needed, func(p *journal.Plan) bool { return p.Feeds(o) })
}

// hasLeftBehind reports whether the change removes a subscription that a mirrored
// twin has only from an earlier plan. Any other may be the operator's, or a cutover's to remove.
func (s planSet) hasLeftBehind(c target.Change) bool {
	plansIt := func(p *journal.Plan) bool { return slices.Contains(p.Subscriptions(c.Endpoint()), c.Resource.Name()) }
	return c.Resource.Kind == target.Subscription && s.newest.StageOfTwin(c.Endpoint()) == journal.Mirrored &&
		slices.ContainsFunc(s.passed, plansIt) && !slices.ContainsFunc(s.needed, plansIt)
}
