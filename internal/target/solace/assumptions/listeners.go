package assumptions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// mostQueuesRead bounds the search for listeners, which takes a request for each queue.
const mostQueuesRead = 100

// findListeners looks for endpoints that would get the trials' messages. Their
// consumers would take those for real ones, so no message may be sent if there are any.
func findListeners(ctx context.Context, client *semp.Client, vpn vpnName, run runID, found *inventory) (v verdict, mayProceed bool) {
	var listeners []string
	for _, name := range slices.Sorted(maps.Keys(found.topicEndpoints)) {
		if listens([]string{found.topicEndpoints[name]}, run) {
			listeners = append(listeners, name)
		}
	}
	read := found.queues[:min(len(found.queues), mostQueuesRead)]
	for _, name := range read {
		listed, err := client.List(ctx, vpn.path(semp.Monitor, target.Queue, name).Join(target.Subscription.Collection))
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return hindered(ctx, fmt.Sprintf("read the subscriptions of queue %q", name), err), false
		}
		if listens(subscriptionTopics(listed), run) {
			listeners = append(listeners, name)
		}
	}
	switch {
	case len(listeners) > 0:
		return verdict{outcome: checkup.Fail, observed: briefly(listeners) + " would get them"}, false
	case len(read) < len(found.queues):
		return notChecked("", "none of the first %d of %d queues does, and the others were not read. It takes a subscription that starts with $ or #P2P/",
			len(read), len(found.queues)), true
	}
	return verdict{outcome: checkup.Pass}, true
}

func subscriptionTopics(listed []semp.Object) (topics []string) {
	for _, subscription := range listed {
		topics = append(topics, text(subscription, target.Subscription.IDs[0]))
	}
	return topics
}

// listens reports whether an endpoint's subscriptions attract any of a run's messages.
func listens(subscriptions []string, run runID) bool {
	for _, root := range []string{topicRoot, queueTopicRoot, replyTopicRoot} {
		all := topicside.ParseSubscription(root + "/" + string(run) + "/>")
		attracted, excepted := false, false
		for _, topic := range subscriptions {
			s := topicside.ParseSubscription(topic)
			switch {
			case !reachesSpecial(s) || !overlap(s, all):
			case !s.Exception:
				attracted = true
			case s.Open && len(s.Levels) <= len(all.Levels):
				excepted = true
			}
		}
		if attracted && !excepted {
			return true
		}
	}
	return false
}

// reachesSpecial reports whether s spells out enough of its first level to match a "$" or "#P2P".
func reachesSpecial(s topicside.Subscription) bool {
	return len(s.Levels) > 0 && (!s.Levels[0].Prefix || strings.HasPrefix(s.Levels[0].Text, "$"))
}

// overlap reports whether some topic matches both subscriptions.
func overlap(a, b topicside.Subscription) bool {
	if len(a.Levels) > len(b.Levels) {
		a, b = b, a
	}
	for i, x := range a.Levels {
		if y := b.Levels[i]; !admits(x, y.Text) && !admits(y, x.Text) {
			return false
		}
	}
	if len(a.Levels) == len(b.Levels) {
		return a.Open == b.Open
	}
	return a.Open
}

func admits(l topicside.Level, word string) bool {
	return word == l.Text || l.Prefix && strings.HasPrefix(word, l.Text)
}
