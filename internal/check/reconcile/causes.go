package reconcile

import (
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// clues is what else is known of a window, to name the likely cause of a difference.
type clues struct {
	// changes are those that would bring the twins that differ in line with the plan.
	changes []target.Change
	// blind holds the blind intervals that overlap the window.
	blind     []journal.Blind
	replanned bool
	byName    int64
	// shovels names, by queue, one that may send to it by name.
	shovels map[string]string
}

func overlapping(all []journal.Blind, from, to time.Time) []journal.Blind {
	return slices.DeleteFunc(slices.Clone(all), func(b journal.Blind) bool { return b.From.After(to) || !b.Open() && b.To.Before(from) })
}

func (c clues) explain(it *subject, q Queue) (reasons []string) {
	for _, b := range c.blind {
		if b.Queue == it.Name {
			reasons = append(reasons, fmt.Sprintf("the bridge reports a blind interval from %s: %s", b.From.Format(time.RFC3339), b.Cause))
		}
	}
	switch q.Verdict {
	case Missing, Behind:
		reasons = append(reasons, c.differences(it, target.Create, "the target lacks %s: run `topicbridge apply`")...)
		if q.Verdict == Missing && len(reasons) == 0 {
			reasons = c.guessAtLoss(it, q)
		}
	case Extra:
		reasons = append(reasons, c.differences(it, target.Remove, "the plan lacks %s: run `topicbridge apply --prune`")...)
		if len(reasons) == 0 {
			reasons = []string{"a producer may publish on the target too, a second bridge or a shovel may feed the twin, or a bridge has repeated messages after a fault"}
		}
	default:
		return reasons
	}
	if c.replanned {
		reasons = append(reasons, "the plan changed in the window")
	}
	return reasons
}

func (c clues) differences(it *subject, action target.Action, format string) (found []string) {
	const shown = 3
	for _, change := range c.changes {
		if change.Endpoint() == it.Endpoint && change.Action == action && len(found) < shown {
			found = append(found, fmt.Sprintf(format, change.Resource))
		}
	}
	return found
}

func (c clues) guessAtLoss(it *subject, q Queue) []string {
	const remedy = `The tap cannot see those; mode "drain" carries them`
	byName := slices.ContainsFunc(q.Messages, func(m Message) bool { return m.Exchange == "" && m.Routed > m.Taken })
	switch {
	case it.Mode == mapper.Drain:
		return []string{"the queue may have expired or dropped them, or another consumer may have taken them"}
	case it.Mode == mapper.Mirror && it.federated:
		return []string{"it is federated, and federation brings messages by the default exchange. " + remedy}
	case it.Mode == mapper.Mirror && c.shovels[it.Name] != "":
		return []string{fmt.Sprintf("shovel %q brings messages by the default exchange. %s", c.shovels[it.Name], remedy)}
	case it.Mode == mapper.Mirror && byName:
		return []string{"it is published to by the default exchange. " + remedy}
	case it.Mode == mapper.Mirror && c.byName > 0:
		return []string{fmt.Sprintf("likely a publisher that uses the default exchange, which took %s in the window. %s", messages(c.byName), remedy)}
	default:
		return []string{"its twin may have lacked a subscription for a while, or they came by a BCC key or a plugin exchange: `topicbridge audit` shows those"}
	}
}
