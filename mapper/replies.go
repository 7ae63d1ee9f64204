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
