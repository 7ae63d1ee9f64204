package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// checkNotPremature refuses a subscription for new topics that also matches old ones, while a bridge
// publishes to those. Until it has read the target again, it would send messages to the wrong twin.
func checkNotPremature(ctx context.Context, source config.Source, s *journal.Standing, changes []target.Change) error {
	exchange, subscription := findPremature(s, changes)
	if exchange == "" {
		return nil
	}
	if running, err := hasBridge(ctx, source, s.Plan.Name); err != nil || !running {
		return err
	}
	return fmt.Errorf("nothing was changed, since the subscription %q matches topics that the bridge still gives exchange %q: "+
		"first reload the bridge with this config and let it get through the tap's backlog, or stop it", subscription, exchange)
}

func findPremature(s *journal.Standing, changes []target.Change) (exchange, subscription string) {
	for _, v := range s.Versions.Plans() {
		for _, x := range v.Plan.Superseded(s.Plan) {
			for _, c := range changes {
				added := c.AddedSubscription()
				isForTopics := added != "" && !strings.HasPrefix(added, "#") // as no exchange's topics start
				if isForTopics && x.MayMatch(added) && !slices.Contains(v.Plan.Subscriptions(c.Endpoint()), added) {
					return x.Name, added
				}
			}
		}
	}
	return "", ""
}

// hasBridge takes a tap that it has no way to look at for one that has a bridge.
func hasBridge(ctx context.Context, source config.Source, vhost string) (bool, error) {
	if len(source.Nodes) == 0 {
		return true, nil
	}
	conn, err := tap.Dial(ctx, source.Tap(vhost, "apply"))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	depth, err := depthOf(ctx, conn, source.Queues().Tap)
	return depth.Consumers > 0, err
}
