package status

import (
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// checkTopics objects if producers on the target could not say with a topic all that they say now.
func (q *inquiry) checkTopics(x *mapper.ExchangePlan) {
	if len(x.AllTopics()) == 0 {
		q.object("exchange %q has no topics, since another exchange's could be confused with them: give it a topic template of its own", x.Name)
		return
	}
	// The return path makes up for a header that the topic lacks, but nothing else carries the key.
	readsKey := func(u mapper.Untold) bool { return u.Exchange == x.Name && u.Lacks.Kind != mapper.HeaderLevel }
	for _, queue := range q.plan.Queues {
		if i := slices.IndexFunc(queue.Untold, readsKey); i >= 0 {
			q.object("a binding of queue %q reads %s, which the topics of exchange %q lack: add that level to its template", queue.Name, queue.Untold[i].Lacks, x.Name)
		}
	}
}

// checkPileUp objects to a twin that fills for ever. While it mirrors, it holds only copies.
func (q *inquiry) checkPileUp(name string) {
	queue := q.plan.Queue(name)
	if queue == nil || queue.SelectorBy != mapper.ByConsumer || queue.Selector == "" || !q.plan.Stages[name].HoldsOriginals() {
		return
	}
	q.object(`twin %q of queue %q piles up, since with selector_by = "consumer" it keeps what its selector leaves: `+
		"give its exchange a topic template with a {header.NAME} level for each header that the bindings read", queue.Endpoint, name)
}
