package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// checkInEffect refuses a cutover whose config is not the bridge's in what the cutover makes
// final. One of the two is stale, and its topics or names would stay until a rollback.
func checkInEffect(it *itinerary) error {
	if it.last == nil {
		return nil
	}
	const advice = "in this config than in the plan in effect: bring the config up to date, or first run or reload the bridge with it"
	var problems []error
	leaving := it.queuesWhose(func(m move) bool { return m.from == journal.Mirrored })
	for _, queue := range leaving {
		if _, twinned := it.last.Stages[queue]; twinned && it.last.Queue(queue).Endpoint != it.now.Queue(queue).Endpoint {
			problems = append(problems, refusal(queue, "has another twin %s", advice))
		}
	}
	// Whichever queues it feeds, since each step would put the config's topics in effect, and the bridge its own again.
	for _, x := range supersededExchanges(it.last, it.now) {
		problems = append(problems, fmt.Errorf("exchange %q has other topics %s", x.Name, advice))
	}
	return errors.Join(problems...)
}

// supersededExchanges lists those of a plan whose topics are not the same in a later one.
func supersededExchanges(p, later *journal.Plan) []mapper.ExchangePlan {
	return slices.DeleteFunc(slices.Clone(p.Exchanges), func(x mapper.ExchangePlan) bool {
		next := later.Exchange(x.Name)
		return next == nil || x.SameTopics(next.ExchangeOptions)
	})
}

// checkNotPremature refuses a subscription for new topics that also matches old ones, while a bridge
// publishes to those. Until it has read the target again, it would send messages to the wrong twin.
func checkNotPremature(ctx context.Context, source config.Source, s *journal.Standing, changes []target.Change) error {
	exchange, subscription := findPremature(s, changes)
	if exchange == "" {
		return nil
	}
	if bridged, err := isBridged(ctx, source, s.Plan.Name); err != nil || !bridged {
		return err
	}
	return fmt.Errorf("nothing was changed, since the subscription %q matches topics that the bridge still gives exchange %q: "+
		"first reload the bridge with this config and let it get through the tap's backlog, or stop it", subscription, exchange)
}

func findPremature(s *journal.Standing, changes []target.Change) (exchange, subscription string) {
	for _, v := range s.Versions.Plans() {
		for _, x := range supersededExchanges(v.Plan, s.Plan) {
			for _, c := range changes {
				added := c.AddedSubscription()
				if added != "" && x.MayMatch(added) && !slices.Contains(v.Plan.Subscriptions(c.Endpoint()), added) {
					return x.Name, added
				}
			}
		}
	}
	return "", ""
}

// isBridged takes a tap that it has no way to look at for one that has a bridge.
func isBridged(ctx context.Context, source config.Source, vhost string) (bool, error) {
	if len(source.Nodes) == 0 {
		return true, nil
	}
	conn, err := tap.Dial(ctx, source.Tap(vhost, "apply"))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	depth, err := conn.Inspect(ctx, source.Queues().Tap)
	if errors.Is(err, tap.ErrNotFound) {
		return false, nil
	}
	return depth.Consumers > 0, err
}
