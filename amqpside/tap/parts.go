package tap

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

const (
	partType = envelopeType + ".part"

	headerPartOf = "part_of"
	headerPart   = "part" // from 1
	headerParts  = "parts"
)

// SealInParts is Seal for an envelope that is too large for one message of
// RabbitMQ's. A Cursor joins the parts again, whatever lies between them.
func (e *Envelope) SealInParts(queue string, count int) []*amqpside.Message {
	whole := e.seal(queue, 0)
	whole.Type = partType
	whole.Headers[headerPartOf] = rand.Text()
	whole.Headers[headerParts] = int32(count)
	size := (len(whole.Body) + count - 1) / count
	rest := whole.Body
	parts := make([]*amqpside.Message, count)
	for i := range parts {
		part := *whole
		part.Headers = maps.Clone(whole.Headers)
		part.Headers[headerPart] = int32(i + 1)
		part.Body = rest[:min(size, len(rest))]
		rest = rest[len(part.Body):]
		parts[i] = &part
	}
	return parts
}

// strayPart describes a part that has no whole.
func strayPart(m *amqpside.Message) error {
	return fmt.Errorf("part %v of %v of a message whose parking or replay is under way or was interrupted", m.Headers[headerPart], m.Headers[headerParts])
}

// joiner puts the parts of envelopes together.
type joiner struct {
	begun map[string][]*Delivery
}

// add returns nil while d is part of an envelope that lacks more.
func (j *joiner) add(d *Delivery) *Delivery {
	if d.Type != partType {
		return d
	}
	id, _ := d.Headers[headerPartOf].(string)
	number, _ := d.Headers[headerPart].(int32)
	count, _ := d.Headers[headerParts].(int32)
	_, died := d.LastDeath()
	if died || number < 1 || number > count || slices.ContainsFunc(j.begun[id], func(p *Delivery) bool { return partNumber(p) == number }) {
		return d
	}
	parts := append(j.begun[id], d)
	if len(parts) == int(count) {
		delete(j.begun, id)
		return join(parts)
	}
	if j.begun == nil {
		j.begun = map[string][]*Delivery{}
	}
	j.begun[id] = parts
	return nil
}

// leftover gives up on one part, or returns nil if none is left.
func (j *joiner) leftover() *Delivery {
	for id, parts := range j.begun {
		j.begun[id] = parts[1:]
		if len(parts) == 1 {
			delete(j.begun, id)
		}
		return parts[0]
	}
	return nil
}

func partNumber(d *Delivery) int32 {
	number, _ := d.Headers[headerPart].(int32)
	return number
}

// join returns the last part to have come, made into the whole envelope.
func join(parts []*Delivery) *Delivery {
	whole := parts[len(parts)-1]
	for _, part := range parts[:len(parts)-1] {
		whole.otherTags = append(whole.otherTags, part.Tag)
	}
	bodies := make([][]byte, len(parts))
	slices.SortFunc(parts, func(a, b *Delivery) int { return int(partNumber(a) - partNumber(b)) })
	for i, part := range parts {
		bodies[i] = part.Body
	}
	whole.Type, whole.Body = envelopeType, slices.Concat(bodies...)
	return whole
}
