package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// State is how the target stands against a plan.
type State struct {
	Plan    *mapper.VhostPlan
	Changes []Change // in a safe order
	// Endpoints are the twins as deployed, in the order of the plan's queues.
	Endpoints []topicside.Endpoint
	// Absent marks the twins that do not exist or take no messages.
	Absent []bool
	// Lost marks those of them for which a published message would be dropped in silence.
	// They have no Endpoint.
	Lost []bool
	// Read tells how much of each was read. The rest of what is said of it means nothing.
	Read []Extent
	// MirrorQuotas holds those of the mirrored twins that were found, in MB.
	MirrorQuotas map[string]int64
}

// Extent is how much of a twin has been read.
type Extent int

const (
	// NotRead is for a twin outside the Part.
	NotRead Extent = iota
	// Listed leaves out its Endpoint.
	Listed
	// Whole is also for a twin that is missing.
	Whole
)

// Empty reports whether the plan has twins, and the target none of them.
func (s *State) Empty() bool {
	planned := len(Twins(s.Plan))
	for _, c := range s.Changes {
		if c.Action == Create && (c.Resource.Role == Mirror || c.Resource.Role == Originals) {
			planned--
			if planned == 0 {
				return true
			}
		}
	}
	return false
}

// Needed returns the changes that add or update, leaving what is stale alone.
func (s *State) Needed() []Change {
	return slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool { return c.Action == Remove })
}

// CheckComplete names the parts of the plan without which it is not safe to bridge.
func (s *State) CheckComplete() error {
	var missing []Change
	for _, c := range s.Changes {
		if c.Essential() && c.Action == Remove {
			return fmt.Errorf("%s would copy what is sent by name to other twins: remove it with `topicbridge apply --prune`", c)
		} else if c.Essential() {
			missing = append(missing, c)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the target lacks part of the plan in Message VPN %q, and would drop messages: %s. "+
		"Run `topicbridge apply`, or `topicbridge run --apply`", s.Plan.VPN, listSome(missing))
}

// CheckFedOnce names the subscriptions by which a draining twin gets a second copy
// of what the bridge publishes for the tap's extra keys.
func (s *State) CheckFedOnce() error {
	if !slices.ContainsFunc(s.Plan.Exchanges, mapper.ExchangePlan.WidensTap) {
		return nil
	}
	draining := map[string]bool{}
	for _, q := range s.Plan.Queues {
		draining[q.Endpoint] = q.Mode == mapper.Drain
	}
	var doubling []Change
	for _, c := range s.Changes {
		isItsTopic := func(x mapper.ExchangePlan) bool { return x.MayMatch(c.Resource.Name()) }
		isException := strings.HasPrefix(c.Resource.Name(), "!")
		if c.Action == Remove && draining[c.Endpoint()] && !isException && slices.ContainsFunc(s.Plan.Exchanges, isItsTopic) {
			doubling = append(doubling, c)
		}
	}
	if len(doubling) == 0 {
		return nil
	}
	return fmt.Errorf("a draining twin that is subscribed gets what matches a tap key twice: %s. "+
		"Unless a cutover is at work on it, run `topicbridge apply --prune`", listSome(doubling))
}

func listSome(changes []Change) string {
	const shown = 5
	var texts []string
	for _, c := range changes {
		texts = append(texts, c.String())
	}
	return strings.Join(prose.Lines(texts, shown), "; ")
}
