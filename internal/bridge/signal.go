package bridge

import (
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

// SignalQueue exists only while a cutover runs. It is that cutover's lock, and
// the active bridge tells it there what it has seen.
const SignalQueue = amqpside.ReservedPrefix + "cutover"

// A signal's type is one of these, and its body the subject.
const (
	// SawDefaultExchange names a draining queue. It comes at most once in a SignalInterval.
	SawDefaultExchange = "default-exchange"
	// ReturnFlushed gives the id of a marker that has come out of the return queue.
	ReturnFlushed = "return-flushed"

	SignalInterval = 200 * time.Millisecond
)

func signalMessage(kind, subject string) *amqpside.Message {
	return &amqpside.Message{RoutingKey: SignalQueue, Properties: amqpside.Properties{Type: kind}, Body: []byte(subject)}
}
