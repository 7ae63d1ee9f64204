package sections

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Codes that the client library cannot decode.
const (
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
)

// Cut splits off the first value, of whatever type. It reports false if that is not whole.
func Cut(encoded []byte) (value, rest []byte, whole bool) {
	r := reader{rest: encoded}
	for pending := 1; pending > 0 && !r.failed; pending-- {
		code := r.code()
		r.data(code)
		if code == codeDescribed {
			pending += 2 // its descriptor, and what that describes
		}
	}
	return encoded[:len(encoded)-len(r.rest)], r.rest, !r.failed
}

// CutBody splits a whole message where its body starts.
func CutBody(message []byte) (head, body []byte) {
	const firstOfBody, lastOfBody = 0x75, 0x77
	for body = message; len(body) > 0; {
		r := reader{rest: body[1:]}
		if section := number(r.data(r.code())); section >= firstOfBody && section <= lastOfBody {
			break
		}
		_, body, _ = Cut(body)
	}
	return message[:len(message)-len(body)], body
}

// Data returns the bytes of a body of data sections, and reports false for any other.
func Data(body []byte) (data []byte, isData bool) {
	for r := (reader{rest: body}); r.skip(dataStart); {
		data, isData = append(data, r.data(r.code())...), true
	}
	return data, isData
}

// Simplify encodes values again so that the client library can decode them. As in RabbitMQ's
// conversion, an array becomes a list, a binary key a string, and a decimal nothing. A char
// becomes the string that a described value holds, so that it can be told from one.
func Simplify(encoded []byte) (simple []byte, valid bool) {
	r := reader{rest: encoded}
	for len(r.rest) > 0 {
		simple = append(simple, r.simplify(r.code(), 0)...)
	}
	return simple, !r.failed
}

// charStart is the start of a described value with a descriptor of no meaning to the client library.
var charStart = []byte{codeDescribed, codeUlong, 0, 0, 0, 0, 0, 0, 1, codeChar}

func (r *reader) simplify(code byte, depth int) []byte {
	r.require(depth <= maxDepth)
	before := r.rest
	data := r.data(code)
	if r.failed {
		return nil
	}
	switch code {
	case codeDescribed:
		descriptor := r.simplify(r.code(), depth+1)
		return slices.Concat([]byte{code}, descriptor, r.simplify(r.code(), depth+1))
	case codeChar:
		return slices.Concat(charStart, sized(codeString32, []byte(string(rune(number(data))))))
	case codeDecimal32, codeDecimal64, codeDecimal128:
		return []byte{codeNull}
	case codeList8, codeList32, codeMap8, codeMap32, codeArray8, codeArray32:
		inner := reader{rest: data}
		simple := inner.simplifyItems(code, depth+1)
		r.require(!inner.failed)
		return simple
	default:
		return slices.Concat([]byte{code}, before[:len(before)-len(r.rest)])
	}
}

func (r *reader) simplifyItems(code byte, depth int) []byte {
	count, family := r.count(code), familyOf(code)
	r.require(count <= maxItems)
	nextCode := r.code
	if family == codeArray32 {
		element := r.code()
		family, nextCode = codeList32, func() byte { return element }
	}
	items := binary.BigEndian.AppendUint32(nil, uint32(count))
	for i := uint64(0); i < count && !r.failed; i++ {
		item := nextCode()
		if isKey := family == codeMap32 && i%2 == 0; isKey && familyOf(item) == codeBinary32 {
			items = append(items, sized(codeString32, bytes.ToValidUTF8(r.data(item), []byte("?")))...)
			continue
		}
		items = append(items, r.simplify(item, depth)...)
	}
	return sized(family, items)
}

// sized encodes a value by a wide code.
func sized(code byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{code}, uint32(len(data))), data...)
}
