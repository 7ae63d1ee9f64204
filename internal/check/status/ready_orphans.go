package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

func (q *inquiry) readSubscribedOrphans(ctx context.Context, c *census) error {
	orphans := map[string]bool{}
	for _, name := range target.UnclaimedMirrors(q.plan.VhostPlan, c.loads) {
		orphans[name] = true
	}
	for _, o := range q.plan.Orphans {
		orphans[o.Twin] = true
	}
	if len(orphans) == 0 {
		return nil
	}
	found, err := c.admin.Endpoints(ctx, q.plan.VPN, func(name string) bool { return orphans[name] })
	q.subscribedOrphans = map[string][]string{}
	for name, endpoint := range found {
		q.subscribedOrphans[name] = slices.DeleteFunc(endpoint.Subscriptions, func(s string) bool { return strings.HasPrefix(s, "!") })
	}
	return err
}

// checkOrphans objects to one that the exchanges' topics would fill. The bridge steers clear of it, but no other producer does.
func (q *inquiry) checkOrphans(exchanges ...mapper.ExchangePlan) {
	var orphans []string
	for _, name := range slices.Sorted(maps.Keys(q.subscribedOrphans)) {
		fillsIt := func(x mapper.ExchangePlan) bool { return slices.ContainsFunc(q.subscribedOrphans[name], x.MayMatch) }
		isOrphan := slices.ContainsFunc(q.plan.Orphans, func(o journal.Orphan) bool { return o.Twin == name })
		switch i := slices.IndexFunc(exchanges, fillsIt); {
		case i < 0:
		case isOrphan:
			orphans = append(orphans, fmt.Sprintf("orphan %q is still subscribed to topics of exchange %q", name, exchanges[i].Name))
		default:
			q.object("%q was made for a twin's name that no bridge took, and once topics of exchange %q fill it their producers are refused: "+
				"delete it", name, exchanges[i].Name)
		}
	}
	if len(orphans) > 0 {
		q.object("%s, and once an orphan is full the producers of its topics are refused: run apply --remove-orphans", prose.Join(orphans, "; ", 2))
	}
}

// checkReplacedTwins objects to what stays when a twin changes between a queue and a topic endpoint. It has the
// twin's name, so it is no orphan. It may still be subscribed, and its load may be taken for the twin's.
func (q *inquiry) checkReplacedTwins(ctx context.Context, admin target.Admin) error {
	twins := map[*target.Kind][]string{} // by the kind that they are not
	for _, queue := range q.plan.Queues {
		switch {
		case queue.Mode == mapper.Skip:
		case queue.SelectorBy == mapper.ByEndpoint:
			twins[target.Queue] = append(twins[target.Queue], queue.Endpoint)
		default:
			twins[target.TopicEndpoint] = append(twins[target.TopicEndpoint], queue.Endpoint)
		}
	}
	for _, kind := range []*target.Kind{target.Queue, target.TopicEndpoint} {
		if len(twins[kind]) == 0 {
			continue
		}
		loads, err := admin.Loads(ctx, q.plan.VPN, kind)
		if err != nil {
			return err
		}
		for _, name := range twins[kind] {
			if _, exists := loads[name]; exists {
				q.object("%s %q is left from an earlier twin, and producers are refused if their topics fill it: "+
					"move its consumers to the new twin, and delete it", kind.Name, name)
			}
		}
	}
	return nil
}
