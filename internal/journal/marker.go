package journal

import (
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Marker is a message in the tap that says: from here on, this plan.
//
// RabbitMQ keeps order only among messages of one priority, and how many levels it
// tells apart depends on its version. So behind a backlog each priority gets a
// marker of its own, and a flush waits until there is no backlog.
type Marker struct {
	// Plan is a version's Since.
	Plan int64
	// The marker is behind every older message with a priority from Lowest to Highest.
	Lowest, Highest uint8
	// Flush is set if the tap had exactly the plan's bindings before it was sent.
	Flush bool
}

// MarkerType is the type property of a marker.
const MarkerType = "topicbridge.marker"

// A marker's correlation id tells its kind.
const (
	kindPriority = "priority"
	kindAll      = "all"
	kindFlush    = "flush"
)

// format1HighPriority starts the second of the two levels that format 1 had markers for.
const format1HighPriority = 5

// StartMarkers begin a plan in a tap that has that many messages waiting.
func StartMarkers(plan int64, waiting int) []Marker {
	if waiting == 0 {
		return []Marker{{Plan: plan, Highest: math.MaxUint8}}
	}
	markers := make([]Marker, math.MaxUint8+1)
	for i := range markers {
		markers[i] = Marker{Plan: plan, Lowest: uint8(i), Highest: uint8(i)}
	}
	return markers
}

// FlushMarker may be sent only after the tap was seen to have no message waiting.
func FlushMarker(plan int64) Marker {
	return Marker{Plan: plan, Highest: math.MaxUint8, Flush: true}
}

func (m Marker) forAll() bool { return m.Lowest == 0 && m.Highest == math.MaxUint8 }

// Message returns the marker as it is published. One for all priorities has the
// highest, so that nothing newer overtakes it.
func (m Marker) Message(tap string) *amqpside.Message {
	kind := kindPriority
	if m.Flush {
		kind = kindFlush
	} else if m.forAll() {
		kind = kindAll
	}
	return &amqpside.Message{RoutingKey: tap, Properties: amqpside.Properties{
		Type: MarkerType, MessageID: strconv.FormatInt(m.Plan, 10), CorrelationID: kind, Priority: m.Highest, DeliveryMode: amqpside.Persistent,
	}}
}

// IsMarker goes by the default exchange, through which nothing else enters the tap.
func IsMarker(m *amqpside.Message) bool { return m.Exchange == "" && m.Type == MarkerType }

// ReadMarker reads a marker of either format. One that names no plan has Plan 0.
func ReadMarker(m *amqpside.Message) Marker {
	number, _, _ := strings.Cut(m.MessageID, "-") // format 1 has a digest after it
	marker := Marker{Highest: math.MaxUint8, Flush: m.CorrelationID == kindFlush}
	marker.Plan, _ = strconv.ParseInt(number, 10, 64)
	switch {
	case m.CorrelationID == kindPriority:
		marker.Lowest, marker.Highest = m.Priority, m.Priority
	case m.CorrelationID != "":
	case m.Priority < format1HighPriority:
		marker.Highest = format1HighPriority - 1
	default:
		marker.Lowest = format1HighPriority
	}
	return marker
}

// Pass records that a marker has come out of the tap, after all that was ahead of
// it. v is to follow known. A marker may come twice, or be of a forgotten plan.
func (v *Version) Pass(m Marker, known Versions) {
	if !known.Knows(m.Plan) {
		return
	}
	if !m.forAll() {
		for priority := int(m.Lowest); priority <= int(m.Highest); priority++ {
			if m.Plan > v.PlanAt(uint8(priority)) {
				v.Ahead[uint8(priority)] = m.Plan
			}
		}
		return
	}
	v.Reached = max(v.Reached, m.Plan)
	maps.DeleteFunc(v.Ahead, func(_ uint8, plan int64) bool { return plan <= v.Reached })
	if !m.Flush || m.Plan <= v.Flushed {
		return
	}
	v.Flushed, v.Oldest = m.Plan, v.Number
	for _, last := range known.Plans() {
		if last.Since == m.Plan && m.Plan != v.Since {
			v.Oldest = last.Number
		}
	}
}
