package bridge

import "github.com/topicbridge/topicbridge/amqpside"

// A quorum queue of RabbitMQ 4 keeps two lanes, by priority, and order holds
// only within each. So each lane gets a marker and changes plan by itself.
const (
	lanes             = 2
	firstHighPriority = 5
)

func laneOf(m *amqpside.Message) int {
	if m.Priority >= firstHighPriority {
		return 1
	}
	return 0
}

// marker is a message in the tap that says: from here on, this edition of the plan.
type marker struct {
	edition string
	lane    int
}

const markerType = "topicbridge.marker"

func (m marker) message(queue string) *amqpside.Message {
	return &amqpside.Message{RoutingKey: queue, Properties: amqpside.Properties{
		Type: markerType, MessageID: m.edition, Priority: uint8(m.lane * firstHighPriority), DeliveryMode: amqpside.Persistent,
	}}
}

// asMarker goes by the default exchange, through which nothing else enters the tap.
func asMarker(m *amqpside.Message) (marker, bool) {
	return marker{m.MessageID, laneOf(m)}, m.Exchange == "" && m.Type == markerType
}
