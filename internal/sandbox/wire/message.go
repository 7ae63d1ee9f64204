package wire

import (
	"math"
	"time"
)

const defaultPriority = 4

// Envelope is what routing needs to know of a message.
type Envelope struct {
	// To and ReplyTo are as written, prefix included. Without an annotation they are of the kind QueueAddress.
	To, ReplyTo Address
	Priority    uint8
	TTL         time.Duration // zero: none
}

// ReadEnvelope checks that message is a run of sections and reads its Envelope.
// Application properties and the body are stepped over.
func ReadEnvelope(message []byte) (Envelope, error) {
	envelope := Envelope{Priority: defaultPriority}
	if len(message) == 0 {
		return Envelope{}, malformed("empty message")
	}
	for len(message) > 0 {
		section, rest, err := cut(message)
		if err != nil {
			return Envelope{}, err
		}
		if err := envelope.read(section); err != nil {
			return Envelope{}, err
		}
		message = rest
	}
	return envelope, nil
}

func (e *Envelope) read(section value) (err error) {
	switch section.descriptor {
	case descHeader:
		h := decodeHeader(section, &err)
		e.Priority = h.priority
		if h.ttl != nil {
			e.TTL = time.Duration(*h.ttl) * time.Millisecond
		}
	case descMessageAnnotations:
		for annotations := openCompound(section, &err); annotations.more(); {
			key, annotation := annotations.next(), annotations.next()
			switch string(key.data) {
			case toAnnotation:
				e.To.Kind = AddressKind(annotation.bits())
			case replyToAnnotation:
				e.ReplyTo.Kind = AddressKind(annotation.bits())
			}
		}
	case descProperties:
		properties := openCompound(section, &err)
		properties.skip(2) // message-id, user-id
		e.To.Name = properties.text()
		properties.skip(1) // subject
		e.ReplyTo.Name = properties.text()
	case descDeliveryAnnotations, descApplicationProperties, descData, descSequence, descValue, descFooter:
	default:
		return malformed("unknown message section %#x", uint64(section.descriptor))
	}
	return err
}

// ApplicationProperties returns the properties that a selector can compare, as
// string, bool, int64 or float64. Those of other types are left out.
func ApplicationProperties(message []byte) (map[string]any, error) {
	properties := map[string]any{}
	for len(message) > 0 {
		section, rest, err := cut(message)
		if err == nil && section.descriptor == descApplicationProperties {
			for f := openCompound(section, &err); f.more(); {
				name := f.text()
				if scalar, ok := f.next().scalar(); ok {
					properties[name] = scalar
				}
			}
		}
		if err != nil {
			return nil, err
		}
		message = rest
	}
	return properties, nil
}

func (v value) scalar() (any, bool) {
	if s, ok := v.text(); ok {
		return s, true
	}
	if truth, ok := v.boolean(); ok {
		return truth, true
	}
	if n, ok := v.signed(); ok {
		return n, true
	}
	if n, ok := v.unsigned(); ok && n <= math.MaxInt64 {
		return int64(n), true
	}
	return v.float()
}

// RaiseDeliveryCount returns a copy of message whose header counts n more
// failed deliveries. A message without a header gains one.
func RaiseDeliveryCount(message []byte, n uint32) ([]byte, error) {
	first, rest, err := cut(message)
	if first.descriptor != descHeader {
		first, rest = null, message
	}
	h := decodeHeader(first, &err)
	if err != nil {
		return nil, err
	}
	h.deliveryCount += min(n, math.MaxUint32-h.deliveryCount)
	return append(h.appendTo(nil), rest...), nil
}

type header struct {
	durable       bool
	priority      uint8
	ttl           *uint32
	firstAcquirer bool
	deliveryCount uint32
}

func decodeHeader(section value, err *error) header {
	f := openCompound(section, err)
	return header{
		durable:       f.boolean(),
		priority:      uint8(f.numberOr(defaultPriority, math.MaxUint8)),
		ttl:           f.optionalUint(),
		firstAcquirer: f.boolean(),
		deliveryCount: f.uintOr(0),
	}
}

func (h header) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descHeader)
	b.boolean(h.durable)
	b.ubyte(h.priority)
	b.optionalUint(h.ttl)
	b.boolean(h.firstAcquirer)
	b.uint(h.deliveryCount)
	return b.end()
}
