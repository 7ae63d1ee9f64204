package live

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

// way is how a probe travels to the twins.
type way uint8

const (
	viaBridge way = iota
	viaTopic      // as a producer that has moved would send it
)

// trip is one sending of a probe. A message's body tells which it is, since a
// header could change its route.
type trip struct {
	probe int
	way   way
}

// body is no text, so that any recoding shows.
func (t trip) body() []byte { return fmt.Appendf(nil, "%d %d \x00\xff\r\n é", t.probe, t.way) }

// tripOf recognises a body that is intact.
func tripOf(body []byte, probes int) (t trip, ok bool) {
	_, err := fmt.Sscanf(string(body), "%d %d", &t.probe, &t.way)
	return t, err == nil && t.probe >= 0 && t.probe < probes && t.way <= viaTopic && bytes.Equal(body, t.body())
}

// message gives every other probe a full set of properties, and the rest none.
func (t trip) message(p probe.Probe) *amqpside.Message {
	m := p.Message()
	m.Body = t.body()
	if t.probe%2 == 0 {
		id := strconv.Itoa(t.probe)
		m.Properties = amqpside.Properties{
			ContentType: "application/octet-stream", ContentEncoding: "identity", DeliveryMode: amqpside.Persistent,
			Priority: uint8(t.probe % 10), CorrelationID: "correlation-" + id, ReplyTo: "replies", Expiration: "86400000",
			MessageID: "probe-" + id, Timestamp: time.Unix(1_700_000_000, 0), Type: "probe", AppID: "topicbridge",
		}
	}
	return m
}
