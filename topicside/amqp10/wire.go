package amqp10

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/goamqp"
	"github.com/topicbridge/topicbridge/topicside"
)

func (d Dialect) address(to topicside.Destination) string {
	switch {
	case to.Name == "":
		return ""
	case d != RabbitMQ && to.Queue && strings.HasPrefix(to.Name, topicside.TemporaryQueuePrefix):
		return to.Name // Solace documents no other way to address a temporary queue
	case d != RabbitMQ:
		return to.String()
	case to.Queue:
		return "/queues/" + url.PathEscape(to.Name)
	default:
		return "/exchanges/topicbridge/" + url.PathEscape(to.Name)
	}
}

// The annotations that say what a bare address names, as Solace's deliveries have them.
const (
	toAnnotation      = "x-opt-jms-dest"
	replyToAnnotation = "x-opt-jms-reply-to"
)

// parseAddress goes by the prefix, and then by the annotation. With neither it is a queue.
func parseAddress(address string, annotation any) topicside.Destination {
	if topic, ok := strings.CutPrefix(address, "topic://"); ok {
		return topicside.Destination{Name: topic}
	}
	if queue, ok := strings.CutPrefix(address, "queue://"); ok {
		return topicside.Destination{Name: queue, Queue: true}
	}
	if annotatesTopic(annotation) {
		return topicside.Destination{Name: address}
	}
	if escaped, ok := strings.CutPrefix(address, "/queues/"); ok {
		address, _ = url.PathUnescape(escaped)
	}
	return topicside.Destination{Name: address, Queue: address != ""}
}

// annotatesTopic takes an integer of any width, since not every client writes the byte that JMS asks for.
func annotatesTopic(annotation any) bool {
	const topic, temporaryTopic = 1, 3
	switch kind := reflect.ValueOf(annotation); {
	case kind.CanInt():
		return kind.Int() == topic || kind.Int() == temporaryTopic
	case kind.CanUint():
		return kind.Uint() == topic || kind.Uint() == temporaryTopic
	}
	return false
}

// wireMessage holds a message with all that it points to, which makes one allocation of ten.
type wireMessage struct {
	message     amqp.Message
	header      amqp.MessageHeader
	properties  amqp.MessageProperties
	data        [1][]byte
	to, replyTo string
}

// toWire's result points into m.
func toWire(d Dialect, to topicside.Destination, m *topicside.Message) *amqp.Message {
	w := &wireMessage{
		header:  amqp.MessageHeader{Durable: m.Durable, Priority: m.Priority, TTL: m.TTL},
		data:    [1][]byte{m.Body},
		to:      d.address(to),
		replyTo: d.address(m.ReplyTo),
	}
	w.properties = amqp.MessageProperties{
		To:              optional(&w.to),
		Subject:         optional(&m.Subject),
		ReplyTo:         optional(&w.replyTo),
		ContentType:     optional(&m.ContentType),
		ContentEncoding: optional(&m.ContentEncoding),
		GroupID:         optional(&m.GroupID),
		MessageID:       wireID(m.MessageID, m.MessageIDType),
		CorrelationID:   wireID(m.CorrelationID, m.CorrelationIDType),
	}
	if !m.CreationTime.IsZero() {
		w.properties.CreationTime = &m.CreationTime
	}
	w.message = amqp.Message{Header: &w.header, Properties: &w.properties, ApplicationProperties: m.Properties, Data: w.data[:]}
	if m.Structured || m.ValueType != "" {
		setValue(&w.message, m)
	}
	return &w.message
}

func optional(text *string) *string {
	if *text == "" {
		return nil
	}
	return text
}

func fromWire(wire *amqp.Message) (to topicside.Destination, m *topicside.Message, err error) {
	m = &topicside.Message{Properties: wire.ApplicationProperties}
	if m.Body, m.Structured, err = bodyOf(wire); err != nil {
		return to, nil, fmt.Errorf("a message's body cannot be encoded again, so it stays on the target: %w", err)
	}
	if h := wire.Header; h != nil {
		m.Durable, m.Priority, m.TTL = h.Durable, h.Priority, h.TTL
	}
	if p := wire.Properties; p != nil {
		to = parseAddress(goamqp.OrZero(p.To), wire.Annotations[toAnnotation])
		m.ReplyTo = parseAddress(goamqp.OrZero(p.ReplyTo), wire.Annotations[replyToAnnotation])
		m.MessageID, m.MessageIDType = readID(p.MessageID)
		m.CorrelationID, m.CorrelationIDType = readID(p.CorrelationID)
		m.Subject, m.ContentType, m.ContentEncoding = goamqp.OrZero(p.Subject), goamqp.OrZero(p.ContentType), goamqp.OrZero(p.ContentEncoding)
		m.CreationTime, m.GroupID = goamqp.OrZero(p.CreationTime), goamqp.OrZero(p.GroupID)
	}
	return to, m, nil
}
