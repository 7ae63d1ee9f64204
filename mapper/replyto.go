package mapper

import (
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// headerReplyTo is on a message whose reply-to a client of the target has chosen. It holds
// that reply-to as RabbitMQ has it, and as the target had it.
const headerReplyTo = "x-topicbridge-reply-to"

// SetReplyTo gives a message from the target its reply-to on RabbitMQ, and notes the one that
// it came with. If the message crosses again, it gets that one back and has no Caller.
// Otherwise a client could have the bridge make it an address for any queue that it names.
func SetReplyTo(m *amqpside.Message, queue string, onTarget topicside.Destination) {
	m.ReplyTo = queue
	delete(m.Headers, headerReplyTo)
	if queue != "" {
		m.Headers[headerReplyTo] = []any{queue, onTarget.Name, onTarget.Queue}
	}
}

// ReplyToOnTarget reads what SetReplyTo has noted. That does not hold for a
// request on which an application has since put a reply-to of its own.
func ReplyToOnTarget(m *amqpside.Message) (to topicside.Destination, noted bool) {
	note, _ := m.Headers[headerReplyTo].([]any)
	if len(note) != 3 || textOf(note[0]) != m.ReplyTo {
		return to, false
	}
	return topicside.Destination{Name: textOf(note[1]), Queue: note[2] == true}, true
}

// textOf allows for a client library that republishes a string as bytes.
func textOf(value any) string {
	if bytes, isBytes := value.([]byte); isBytes {
		return string(bytes)
	}
	text, _ := value.(string)
	return text
}

// convertReplyTo returns the reply-to on the target, and sets the property that keeps RabbitMQ's.
func (p *VhostPlan) convertReplyTo(m *amqpside.Message, props *propertyWriter) topicside.Destination {
	if m.ReplyTo == "" {
		return topicside.Destination{}
	}
	to, noted := ReplyToOnTarget(m)
	if !noted || !p.Replies {
		props.set(propReplyTo, m.ReplyTo)
		return p.twinOfReplyQueue(m.ReplyTo)
	}
	if !utf8.ValidString(to.Name) || !topicside.Fits(to.Name) { // the target would refuse the whole message
		return topicside.Destination{}
	}
	if IsReplyTopic(to) { // with any other reply-to, the property would give it a Caller
		props.set(propReplyTo, m.ReplyTo)
	}
	return to
}

// twinOfReplyQueue keeps the name of a queue that the plan lacks, unless that is another queue's twin.
func (p *VhostPlan) twinOfReplyQueue(queue string) topicside.Destination {
	if q := p.Queue(queue); q != nil {
		return topicside.Destination{Name: q.Endpoint, Queue: true}
	}
	if p.chosenNames[queue] || topicside.CheckQueueName(queue) != nil {
		return topicside.Destination{}
	}
	return topicside.Destination{Name: queue, Queue: true}
}
