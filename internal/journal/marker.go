package journal

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Marker is a message in the tap that says: from here on, this plan. RabbitMQ keeps order
// only among messages of one priority level, so a marker speaks for some priorities alone.
type Marker struct {
	// Plan is a version's Since.
	Plan int64
	// The marker is behind every older message with one of these priorities.
	Priorities
	// Flush is set if the tap had exactly the plan's bindings before it was sent.
	Flush bool
}

// Priorities are those from Lowest to Highest.
type Priorities struct{ Lowest, Highest uint8 }

var (
	everyPriority = Priorities{0, math.MaxUint8}
	// Before RabbitMQ 4.3, no quorum queue tells more levels apart than these.
	lowPriorities, highPriorities = Priorities{0, 4}, Priorities{5, math.MaxUint8}
)

// Ordering is what is known of how a tap orders its messages. The zero value assumes nothing.
type Ordering struct {
	// TwoLevels is set for a tap that has at most a low and a high one. Any other may have
	// a level for each priority, and one more for none: our client can neither send a
	// priority of 0 nor tell it from none, so no marker is known to be behind those.
	TwoLevels bool
}

// OrderingOf goes by the broker's version.
func OrderingOf(brokerVersion string) Ordering {
	return Ordering{TwoLevels: (&amqpside.Vhost{BrokerVersion: brokerVersion}).OlderThan(4, 3)}
}

// Start returns the markers that begin a plan, in a tap that has that many messages waiting.
func (o Ordering) Start(plan int64, waiting int) (markers []Marker) {
	switch {
	case waiting == 0:
		return []Marker{{Plan: plan, Priorities: everyPriority}}
	case o.TwoLevels:
		return []Marker{{Plan: plan, Priorities: lowPriorities}, {Plan: plan, Priorities: highPriorities}}
	}
	for priority := range math.MaxUint8 + 1 {
		markers = append(markers, Marker{Plan: plan, Priorities: Priorities{uint8(priority), uint8(priority)}})
	}
	return markers
}

// Flush returns the markers that end all earlier plans, or none if the backlog has to go first.
func (o Ordering) Flush(plan int64, waiting int) []Marker {
	if waiting > 0 && !o.TwoLevels {
		return nil
	}
	markers := o.Start(plan, waiting)
	for i := range markers {
		markers[i].Flush = true
	}
	return markers
}

// MarkerType is the type property of a marker.
const MarkerType = "topicbridge.marker"

// A marker's correlation id holds its priorities, and whether it flushes. Format 1 has none.
const markerFormat = "%d-%d %t"

// Message returns the marker as it is published. It has the highest of its priorities,
// so that nothing newer overtakes it.
func (m Marker) Message(tap string) *amqpside.Message {
	return &amqpside.Message{RoutingKey: tap, Properties: amqpside.Properties{
		Type: MarkerType, MessageID: strconv.FormatInt(m.Plan, 10), CorrelationID: fmt.Sprintf(markerFormat, m.Lowest, m.Highest, m.Flush),
		Priority: m.Highest, DeliveryMode: amqpside.Persistent,
	}}
}

// IsMarker goes by the default exchange, through which nothing else enters the tap.
func IsMarker(m *amqpside.Message) bool { return m.Exchange == "" && m.Type == MarkerType }

// ReadMarker reads a marker of either format. One that names no plan has Plan 0.
func ReadMarker(m *amqpside.Message) (marker Marker) {
	number, _, _ := strings.Cut(m.MessageID, "-") // format 1 has a digest after it
	marker.Plan, _ = strconv.ParseInt(number, 10, 64)
	if _, err := fmt.Sscanf(m.CorrelationID, markerFormat, &marker.Lowest, &marker.Highest, &marker.Flush); err == nil {
		return marker
	}
	marker.Priorities = lowPriorities
	if m.Priority >= highPriorities.Lowest {
		marker.Priorities = highPriorities
	}
	return marker
}

// Pass records that a marker has come out of the tap, after all that was ahead of
// it. v is to follow known. A marker may come twice, or be of a forgotten plan.
func (v *Version) Pass(m Marker, known Versions) {
	if !known.Knows(m.Plan) {
		return
	}
	if m.Priorities == everyPriority {
		v.Reached = max(v.Reached, m.Plan)
	}
	for priority := int(m.Lowest); priority <= int(m.Highest); priority++ {
		v.Ahead[uint8(priority)] = max(v.Ahead[uint8(priority)], m.Plan)
	}
	if m.Flush {
		v.passFlush(m, known)
	}
	maps.DeleteFunc(v.Ahead, func(_ uint8, plan int64) bool { return plan <= v.Reached })
}

func (v *Version) passFlush(m Marker, known Versions) {
	if m.Lowest == everyPriority.Lowest {
		v.LowFlushed = max(v.LowFlushed, m.Plan)
	}
	if m.Highest == everyPriority.Highest {
		v.HighFlushed = max(v.HighFlushed, m.Plan)
	}
	flushed := min(v.LowFlushed, v.HighFlushed)
	if flushed <= v.Flushed || !known.Knows(flushed) {
		return
	}
	v.Flushed, v.Reached, v.Oldest = flushed, max(v.Reached, flushed), v.Number
	for _, last := range known.Plans() {
		if last.Since == flushed && flushed != v.Since {
			v.Oldest = last.Number
		}
	}
}
