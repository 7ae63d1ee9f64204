package status

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/mapper"
)

// checkTopics objects if producers on the target could not say with a topic all that they say now.
func (q *inquiry) checkTopics(x *mapper.ExchangePlan) {
	if !x.HasTopics() {
		q.object("exchange %q has no topics, since another exchange's could be confused with them: give it a topic template of its own", x.Name)
		return
	}
	if !q.returnsAnyKey(x) && q.sawBreach(x) {
		q.object("within the last hour the bridge carried routing keys that break the promise of exchange %q, which no proof covers: "+
			"its log has an example; correct the producer, the dead-letter key or the promise", x.Name)
	}
	// The return path makes up for a header that the topic lacks, but nothing else carries the key.
	readsKey := func(u mapper.Untold) bool { return u.Exchange == x.Name && u.Lacks.Kind != mapper.HeaderLevel }
	for _, queue := range q.plan.Queues {
		if i := slices.IndexFunc(queue.Untold, readsKey); i >= 0 {
			q.object("a binding of queue %q reads %s, which the topics of exchange %q lack: add that level to its template", queue.Name, queue.Untold[i].Lacks, x.Name)
		}
	}
}

// checkReturnedBreaches objects if producers on the target may owe it to the return path that their
// keys reach the twins, since that ends with RabbitMQ.
func (q *inquiry) checkReturnedBreaches() {
	for i := range q.plan.Exchanges {
		if x := &q.plan.Exchanges[i]; q.returnsAnyKey(x) && q.sawBreach(x) {
			q.object("within the last hour the bridge carried routing keys that break the promise of exchange %q, and without its "+
				"return path twins may miss those: its log has an example; correct the producer or the promise", x.Name)
		}
	}
}

// returnsAnyKey reports whether even a key that breaks the promise has a topic, from which
// the return path takes it to all its twins.
func (q *inquiry) returnsAnyKey(x *mapper.ExchangePlan) bool {
	return q.plan.Returns(x.Name) && (x.Keyed || !x.Templated())
}

func (q *inquiry) sawBreach(x *mapper.ExchangePlan) bool {
	return slices.Contains(q.gauge.posted(bridge.BreachPrefix), bridge.BreachNotice(x))
}

// checkPileUp objects to a twin that fills for ever. While it mirrors, it holds only copies.
func (q *inquiry) checkPileUp(name string) {
	stage, hasTwin := q.plan.Stages[name]
	if !hasTwin || !stage.HoldsOriginals() {
		return
	}
	queue := q.plan.Queue(name)
	if !queue.ConsumerSelects() {
		return
	}
	q.object(`twin %q of queue %q piles up, since with selector_by = "consumer" it keeps what its selector leaves: `+
		"replace the queue, and give its exchange a topic template with a {header.NAME} level for each header that the bindings read", queue.Endpoint, name)
}
