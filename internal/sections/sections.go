// Package sections reads the body of an AMQP 1.0 message in its encoded form, which is
// how RabbitMQ hands any body but bytes to an AMQP 0-9-1 consumer.
//
// It accepts only what the target's client library can decode. The bridge receives
// its own messages again, and one that it could not decode would stop that feed.
package sections

import (
	"bytes"
	"encoding/binary"
	"math"
)

// What each kind of section starts with.
var (
	dataStart     = []byte{codeDescribed, codeSmallUlong, 0x75}
	sequenceStart = []byte{codeDescribed, codeSmallUlong, 0x76}
	valueStart    = []byte{codeDescribed, codeSmallUlong, 0x77}
	footerStart   = []byte{codeDescribed, codeSmallUlong, 0x78}
)

// Body is one amqp-value section, or one or more amqp-sequence sections. It points into its encoding.
type Body struct {
	// Encoded is all the sections but the footer.
	Encoded []byte
	// Footer is the section that may follow them.
	Footer []byte
	// Digest is the same for all encodings of one body. It takes a symbol for a string,
	// and leaves out the footer.
	Digest uint64
}

// Parse reports false if the bytes are anything but a Body.
func Parse(encoded []byte) (Body, bool) {
	var body Body
	r := reader{rest: encoded}
	if r.skip(valueStart) {
		body.Digest = r.digest(0)
	} else {
		for r.skip(sequenceStart) {
			r.require(familyOf(r.peek()) == codeList32)
			body.Digest = Combine(body.Digest, r.digest(0))
		}
	}
	body.Encoded = encoded[:len(encoded)-len(r.rest)]
	if r.skip(footerStart) {
		body.Footer = encoded[len(body.Encoded):]
		r.require(familyOf(r.peek()) == codeMap32)
		r.digest(0)
	}
	if r.failed || len(r.rest) > 0 || len(body.Encoded) == 0 {
		return Body{}, false
	}
	return body, true
}

// Value returns the encoded value of an amqp-value, and nil for a sequence.
func (b Body) Value() []byte {
	value, found := bytes.CutPrefix(b.Encoded, valueStart)
	if !found {
		return nil
	}
	return value
}

// Sequences returns the encoded items of each amqp-sequence section.
func (b Body) Sequences() [][][]byte {
	var sequences [][][]byte
	for r := (reader{rest: b.Encoded}); r.skip(sequenceStart); {
		code := r.code()
		list := reader{rest: r.data(code)}
		items := make([][]byte, list.count(code))
		for i := range items {
			before := list.rest
			list.digest(0)
			items[i] = before[:len(before)-len(list.rest)]
		}
		sequences = append(sequences, items)
	}
	return sequences
}

// Kind is the type of an amqp-value that is nothing but a run of bytes.
type Kind string

// The kinds, by their names in AMQP.
const (
	String Kind = "string"
	Symbol Kind = "symbol"
	Binary Kind = "binary"
	Null   Kind = "null"
)

// kindCodes has the wide format code of each Kind.
var kindCodes = map[Kind]byte{String: codeString32, Symbol: codeSymbol32, Binary: codeBinary32, Null: codeNull}

// Plain returns the content of a body that is of some Kind.
func (b Body) Plain() (kind Kind, content []byte, plain bool) {
	r := reader{rest: b.Value()}
	code := r.code()
	for kind, wide := range kindCodes {
		if code == wide || code == wide&^wideBit {
			return kind, r.data(code), true
		}
	}
	return "", nil, false
}

// Encode reverses Plain. It reports false if the content is not of that kind.
func Encode(kind Kind, content []byte) ([]byte, bool) {
	code, known := kindCodes[kind]
	encoded := bytes.Clone(valueStart)
	switch {
	case kind == Null:
		encoded = append(encoded, code)
	case len(content) <= math.MaxUint8:
		encoded = append(encoded, code&^wideBit, byte(len(content)))
	default:
		encoded = binary.BigEndian.AppendUint32(append(encoded, code), uint32(len(content)))
	}
	encoded = append(encoded, content...)
	if _, valid := Parse(encoded); !valid || !known {
		return nil, false
	}
	return encoded, true
}
