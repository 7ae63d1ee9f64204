package wire

import (
	"encoding/binary"
	"math"
)

// builder appends one list or map to a buffer, element by element. It always
// uses the wide encoding, so that the size can be filled in afterwards.
type builder struct {
	buf    []byte
	sizeAt int
	count  uint32
}

func beginCompound(buf []byte, code byte) builder {
	return builder{buf: append(buf, code, 0, 0, 0, 0, 0, 0, 0, 0), sizeAt: len(buf) + 1}
}

// beginComposite starts one of the specification's described lists.
func beginComposite(buf []byte, d descriptor) builder {
	return beginCompound(append(buf, codeDescribed, codeSmallUlong, byte(d)), codeList32)
}

func (b *builder) end() []byte {
	binary.BigEndian.PutUint32(b.buf[b.sizeAt:], uint32(len(b.buf)-b.sizeAt-4))
	binary.BigEndian.PutUint32(b.buf[b.sizeAt+4:], b.count)
	return b.buf
}

// add takes back the buffer after one element was appended to it.
func (b *builder) add(buf []byte) {
	b.buf = buf
	b.count++
}

func (b *builder) nulls(n int) {
	for range n {
		b.add(append(b.buf, codeNull))
	}
}

func (b *builder) boolean(truth bool) {
	if truth {
		b.add(append(b.buf, codeTrue))
	} else {
		b.add(append(b.buf, codeFalse))
	}
}

func (b *builder) ubyte(n uint8) { b.add(append(b.buf, codeUbyte, n)) }

func (b *builder) ushort(n uint16) {
	b.add(binary.BigEndian.AppendUint16(append(b.buf, codeUshort), n))
}

func (b *builder) uint(n uint32) {
	b.add(binary.BigEndian.AppendUint32(append(b.buf, codeUint), n))
}

func (b *builder) ulong(n uint64) {
	b.add(binary.BigEndian.AppendUint64(append(b.buf, codeUlong), n))
}

func (b *builder) optionalUint(n *uint32) {
	if n == nil {
		b.nulls(1)
		return
	}
	b.uint(*n)
}

func (b *builder) string(s string) { b.add(appendVariable(b.buf, codeString8, s)) }
func (b *builder) symbol(s string) { b.add(appendVariable(b.buf, codeSymbol8, s)) }
func (b *builder) binary(p []byte) { b.add(appendVariable(b.buf, codeBinary8, p)) }

// orNull adds s with the given method, or null when s is empty.
func (b *builder) orNull(add func(string), s string) {
	if s == "" {
		b.nulls(1)
		return
	}
	add(s)
}

func (b *builder) symbols(symbols []string) {
	if len(symbols) == 0 {
		b.nulls(1)
		return
	}
	array := beginCompound(b.buf, codeArray32)
	array.buf = append(array.buf, codeSymbol32)
	for _, s := range symbols {
		array.add(append(binary.BigEndian.AppendUint32(array.buf, uint32(len(s))), s...))
	}
	b.add(array.end())
}

// appendVariable uses the narrow format code when data fits, else its wide twin.
func appendVariable[T string | []byte](buf []byte, narrow byte, data T) []byte {
	if len(data) <= math.MaxUint8 {
		return append(append(buf, narrow, byte(len(data))), data...)
	}
	return append(binary.BigEndian.AppendUint32(append(buf, narrow|0x10), uint32(len(data))), data...)
}
