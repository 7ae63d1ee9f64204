package mapper

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// RepliesName is the reply queue's name, after the vhost's root if it has one.
const RepliesName = amqpside.ReservedPrefix + "replies"

// replyTopicPrefix starts the addresses of callers on RabbitMQ. Solace delivers a reply-to
// without its topic://, and only one that starts with # is still a topic when it is sent back.
// No subscription that starts with a wildcard matches it.
const replyTopicPrefix = "#P2P/topicbridge/reply"

// headerReplyTo is on a message whose reply-to a client of the target has chosen. It holds
// that reply-to as RabbitMQ has it, and as the target had it.
const headerReplyTo = "x-topicbridge-reply-to"

// binaryIDPrefix starts the text that stands for an id which is not UTF-8.
const binaryIDPrefix = "topicbridge-base64:"

// ReplyQueue describes the queue on the target that collects the replies to
// callers on RabbitMQ. It is nil without Replies.
func (p *VhostPlan) ReplyQueue() *ReturnPlan {
	if !p.Replies {
		return nil
	}
	return &ReturnPlan{p.ownEndpoint(RepliesName), []string{p.ReplyTopic() + "/>"}}
}

// OwnQueues lists the queues on the target that the bridge itself consumes from.
func (p *VhostPlan) OwnQueues() (queues []*ReturnPlan) {
	for _, q := range []*ReturnPlan{p.Return, p.ReplyQueue()} {
		if q != nil {
			queues = append(queues, q)
		}
	}
	return queues
}

func (p *VhostPlan) ownEndpoint(name string) string {
	return strings.TrimPrefix(p.SharedRoot+"/"+name, "/")
}

// ReplyTopic is the levels that start the address of each of the vhost's callers on RabbitMQ.
func (p *VhostPlan) ReplyTopic() string {
	if p.SharedRoot == "" {
		return replyTopicPrefix
	}
	digest := sha256.Sum256([]byte(p.SharedRoot)) // the root itself could leave no room for a name
	return fmt.Sprintf("%s-%x", replyTopicPrefix, digest[:4])
}

// IsReplyTopic reports whether an address has the form of those of callers on RabbitMQ.
func IsReplyTopic(to topicside.Destination) bool {
	return !to.Queue && strings.HasPrefix(to.Name, replyTopicPrefix)
}

// Caller names the RabbitMQ queue in which a request from Convert awaits its reply,
// if it still needs an address for that. Otherwise it returns "".
func (p *VhostPlan) Caller(request *topicside.Message) string {
	if !p.Replies || request.Properties[propReplyTo] == nil || IsReplyTopic(request.ReplyTo) {
		return ""
	}
	queue := originalText(request, propReplyTo)
	// A server on RabbitMQ may pass on the request of a caller on the target, with its reply_to alone.
	if strings.HasPrefix(queue, amqpside.ReservedPrefix) && !strings.HasPrefix(queue, amqpside.ForwardingPrefix) {
		return ""
	}
	return queue
}

// AddressCaller gives a request its Caller's address. It also fills in the ids
// that are not text, since a server echoes only what it finds in those fields.
func AddressCaller(request *topicside.Message, topic string) {
	request.ReplyTo = topicside.Destination{Name: topic}
	for property, field := range map[string]*string{propCorrelationID: &request.CorrelationID, propMessageID: &request.MessageID} {
		if *field == "" && request.Properties[property] != nil {
			*field = binaryIDPrefix + base64.RawURLEncoding.EncodeToString([]byte(originalText(request, property)))
		}
	}
}

func originalText(m *topicside.Message, property string) string {
	if m.Properties[propTypes] == nil {
		text, _ := m.Properties[property].(string)
		return text
	}
	values, _ := originalValues(map[string]any{propTypes: m.Properties[propTypes], property: m.Properties[property]})
	text, _ := values[property].(string)
	return text
}

// ToCaller maps a reply to the message that reaches its caller's queue, and no other.
func (p *VhostPlan) ToCaller(queue string, reply *topicside.Message) (*amqpside.Message, error) {
	out, err := p.publishable(reply)
	if err != nil {
		return nil, err
	}
	if text, encoded := strings.CutPrefix(out.CorrelationID, binaryIDPrefix); encoded {
		id, err := base64.RawURLEncoding.DecodeString(text)
		if err == nil && !utf8.Valid(id) {
			out.CorrelationID = string(id)
		}
	}
	if reply.CorrelationIDType == topicside.UUID { // RabbitMQ makes this a uuid again for its AMQP 1.0 caller
		out.CorrelationID = uuidPrefix + reply.CorrelationID
	}
	if len(out.CorrelationID) > amqpside.MaxKeyBytes { // its caller speaks AMQP 1.0
		out.Headers[headerCorrelationID], out.CorrelationID = out.CorrelationID, ""
	}
	addressByName(out, queue)
	return out, checkPublishable(out)
}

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
