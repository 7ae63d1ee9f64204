package report

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/mapper"
)

// mechanismsByQueue indexes mechanisms by their delay queues and by the queues that those feed.
func mechanismsByQueue(mechanisms []settings.Mechanism) map[string]settings.Mechanism {
	index := map[string]settings.Mechanism{}
	for _, m := range mechanisms {
		for _, queue := range slices.Concat(m.Queues, m.Feeds) {
			index[queue] = m
		}
	}
	return index
}

// queuesByMechanism holds each mechanism's queues under its first, which its finding is about.
func queuesByMechanism(mechanisms []settings.Mechanism) map[string][]string {
	queues := map[string][]string{}
	for _, m := range mechanisms {
		queues[m.Queues[0]] = slices.Concat(m.Queues, m.Feeds)
	}
	return queues
}

// noteDelay keeps a queue of a delay mechanism from passing as exact: equal routing
// says nothing of when a message arrives, or whether it is passed on.
func (q *Queue) noteDelay(m settings.Mechanism) {
	_, q.onlyDelays = slices.BinarySearch(m.Queues, q.Name)
	switch {
	case m.Replaced || q.Mode == mapper.Skip:
	case q.onlyDelays:
		q.tieToRabbitMQ("it only delays messages, which needs RabbitMQ")
	case m.Loop: // its producers lose nothing by moving
		q.Unseen = fmt.Sprintf("the retries that come back from %s, which its twin will not have", m)
	default:
		q.tieToRabbitMQ(fmt.Sprintf("only RabbitMQ brings it what has waited in %s", m))
	}
}

func (q *Queue) tieToRabbitMQ(reason string) {
	if q.Verdict == prover.Exact {
		q.Verdict = prover.Bridged
	}
	if q.Verdict == prover.Bridged && q.Reason == "" {
		q.Reason = reason
		q.Advice = append(q.Advice, `Once no application needs the delay, give the delay queues delays = "replaced".`)
	}
}
