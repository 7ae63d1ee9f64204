package status

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

func (q *inquiry) readSubscribedOrphans(ctx context.Context, admin target.Admin) error {
	orphans := map[string]bool{}
	for _, o := range q.plan.Orphans {
		orphans[o.Twin] = true
	}
	if len(orphans) == 0 {
		return nil
	}
	found, err := admin.Endpoints(ctx, q.plan.VPN, func(name string) bool { return orphans[name] })
	q.subscribedOrphans = map[string][]string{}
	for name, endpoint := range found {
		q.subscribedOrphans[name] = slices.DeleteFunc(endpoint.Subscriptions, func(s string) bool { return strings.HasPrefix(s, "!") })
	}
	return err
}

// checkOrphans objects to one that the exchanges' topics would fill. The bridge steers clear of it, but no other producer does.
func (q *inquiry) checkOrphans(exchanges ...mapper.ExchangePlan) {
	for _, name := range slices.Sorted(maps.Keys(q.subscribedOrphans)) {
		fillsIt := func(x mapper.ExchangePlan) bool { return slices.ContainsFunc(q.subscribedOrphans[name], x.MayMatch) }
		if i := slices.IndexFunc(exchanges, fillsIt); i >= 0 {
			q.object("orphan %q is still subscribed to topics of exchange %q, and once it is full their producers are refused: "+
				"run apply --remove-orphans", name, exchanges[i].Name)
		}
	}
}
