package bridge

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/topicside"
)

// send is one message for one destination on the target.
type send struct {
	to      topicside.Destination
	message *topicside.Message
	routes  *routes
	queues  []int // the twins it reaches, by index in the routes' plan
	// waiting, if set, is published to the twin's overflow queue instead.
	waiting *amqpside.Message
}

// needsTopic reports whether it reaches a twin that cannot be sent to by name.
func (s send) needsTopic() bool {
	return !s.to.Queue && slices.ContainsFunc(s.queues, s.routes.isTopicEndpoint)
}

// maySplit reports whether it is a topic whose twins can all be sent to by name instead.
func (s send) maySplit() bool { return !s.to.Queue && len(s.queues) > 0 && !s.needsTopic() }

func (s send) twins() (names []string) {
	if s.to.Queue {
		return []string{s.to.Name}
	}
	for _, i := range s.queues {
		names = append(names, s.routes.plan.Queues[i].Endpoint)
	}
	return names
}

// mayWait reports whether it can be sent later as it is. A topic that also reaches
// queues cannot, since a cutover may change their subscriptions in between.
func (s send) mayWait() bool {
	isQueue := func(i int) bool { return !s.routes.isTopicEndpoint(i) }
	return s.to.Queue || s.needsTopic() && !slices.ContainsFunc(s.queues, isQueue)
}

// oneByOne returns a copy by name for each twin that it reaches.
func (s send) oneByOne(d *deployment) (copies []twinCopy) {
	for i := range s.queues {
		copies = append(copies, s.routes.byName(s.message, s.queues[i:i+1], d))
	}
	return copies
}

type twinCopy = relay.Copy[send]

// queueNames names the queues whose twins the copies are for.
func queueNames(copies ...twinCopy) (names []string) {
	for _, c := range copies {
		names = append(names, c.Payload.routes.plan.QueueNames(c.Payload.queues)...)
	}
	return names
}

// envelopeOf is what to park of a job whose copies are all settled.
func envelopeOf[D any](m *amqpside.Message, job *relay.Job[D, send]) *tap.Envelope {
	refused := slices.DeleteFunc(slices.Clone(job.Copies), func(c twinCopy) bool { return c.Accepted })
	return &tap.Envelope{Message: *m, Reason: strings.Join(job.Refusals(), "; "), Routed: job.Refusal == "", Owed: queueNames(refused...)}
}
