package sections

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

const (
	// maxDepth bounds the stack, both here and in the client library.
	maxDepth = 1000
	// maxItems is the most that the client library takes in one list, map or array.
	maxItems = 1 << 16
)

// Format codes, from part 1 of the specification.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBoolean    = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary32   = 0xb0
	codeString32   = 0xb1
	codeSymbol32   = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList32     = 0xd0
	codeMap32      = 0xd1
	codeArray8     = 0xe0
	codeArray32    = 0xf0

	// wideBit is set in the code of a value whose size takes four bytes, and not one.
	wideBit = 0x10
	// unsupported is the family of char, the decimals, and codes that mean nothing.
	unsupported = 0xff
)

// familyOf gives the widest code of the same type.
func familyOf(code byte) byte {
	switch code {
	case codeTrue, codeFalse, codeBoolean:
		return codeBoolean
	case codeUint0, codeSmallUint, codeUint:
		return codeUint
	case codeUlong0, codeSmallUlong, codeUlong:
		return codeUlong
	case codeSmallInt, codeInt:
		return codeInt
	case codeSmallLong, codeLong:
		return codeLong
	case codeString8, codeString32, codeSymbol8, codeSymbol32:
		return codeString32
	case codeList0, codeList8, codeList32:
		return codeList32
	case codeBinary8, codeBinary32, codeMap8, codeMap32, codeArray8, codeArray32:
		return code | wideBit
	case codeDescribed, codeNull, codeUbyte, codeByte, codeUshort, codeShort, codeFloat, codeDouble, codeTimestamp, codeUUID:
		return code
	default:
		return unsupported
	}
}

// reader steps over encoded values. Once it has failed, it gives zero values.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(holds bool) {
	if !holds {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) skip(prefix []byte) (found bool) {
	r.rest, found = bytes.CutPrefix(r.rest, prefix)
	return found
}

func (r *reader) take(length uint64) []byte {
	r.require(length <= uint64(len(r.rest)))
	if r.failed {
		return nil
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

func (r *reader) peek() byte {
	if len(r.rest) == 0 {
		return unsupported
	}
	return r.rest[0]
}

func (r *reader) code() byte {
	code := r.peek()
	r.take(1)
	return code
}

// count reads a size or a number of items, as wide as the code says.
func (r *reader) count(code byte) uint64 {
	switch {
	case code == codeList0:
		return 0
	case code&wideBit != 0:
		return number(r.take(4))
	default:
		return number(r.take(1))
	}
}

// data reads what follows a code, whose upper half says how long that is.
func (r *reader) data(code byte) []byte {
	const empty, oneByte, widestFixed = 0x4, 0x5, 0x9
	switch category := code >> 4; {
	case category <= empty:
		return nil
	case category <= widestFixed:
		return r.take(1 << (category - oneByte))
	default:
		return r.take(r.count(code))
	}
}

// digest checks the next value, and digests what it means.
func (r *reader) digest(depth int) uint64 { return r.digestAs(r.code(), depth) }

func (r *reader) digestAs(code byte, depth int) uint64 {
	family := familyOf(code)
	r.require(family != unsupported && depth <= maxDepth)
	data := r.data(code)
	if r.failed {
		return 0
	}
	var digest uint64
	switch family {
	case codeDescribed:
		digest = Combine(r.descriptor(), r.digest(depth+1))
	case codeList32, codeMap32, codeArray32:
		inner := reader{rest: data}
		digest = inner.items(code, depth+1)
		r.require(!inner.failed && len(inner.rest) == 0)
	case codeString32:
		r.require(utf8.Valid(data))
		digest = xxhash.Sum64(data)
	case codeBinary32, codeUUID:
		digest = xxhash.Sum64(data)
	default:
		digest = scalar(code, data)
	}
	return Combine(uint64(family), digest)
}

// descriptor takes those of applications. The client library keeps the small numbers for AMQP's own types.
func (r *reader) descriptor() uint64 {
	code := r.code()
	data := r.data(code)
	isName := familyOf(code) == codeString32 && utf8.Valid(data)
	r.require(isName || code == codeUlong && number(data) > math.MaxUint8)
	return xxhash.Sum64(data)
}

// items reads the inside of a list, a map or an array.
func (r *reader) items(code byte, depth int) (digest uint64) {
	count := r.count(code)
	r.require(count <= maxItems && count <= uint64(len(r.rest)))
	switch familyOf(code) {
	case codeMap32:
		return r.entries(count, depth)
	case codeArray32:
		return r.elements(count, depth)
	}
	for ; count > 0 && !r.failed; count-- {
		digest = Combine(digest, r.digest(depth))
	}
	return digest
}

// entries gives a sum, since a map has no order.
func (r *reader) entries(count uint64, depth int) (digest uint64) {
	r.require(count%2 == 0)
	seen := map[uint64]bool{}
	for ; count > 0 && !r.failed; count -= 2 {
		r.require(isKey(r.peek()))
		key := r.digest(depth)
		r.require(!seen[key])
		seen[key] = true
		digest += Combine(key, r.digest(depth))
	}
	return digest
}

func (r *reader) elements(count uint64, depth int) (digest uint64) {
	code := r.code()
	r.require(isElement(code))
	for ; count > 0 && !r.failed; count-- {
		// The client library counts on two bytes for each string or binary, which an empty one lacks.
		next := *r
		r.require(code < codeBinary8 || len(next.data(code)) > 0)
		digest = Combine(digest, r.digestAs(code, depth))
	}
	return digest
}

// isKey reports whether such a value makes a sound key of a Go map.
func isKey(code byte) bool {
	switch familyOf(code) {
	case codeBinary32, codeMap32, codeFloat, codeDouble:
		return false
	default:
		return isElement(code)
	}
}

// isElement reports whether the client library has arrays of such values.
func isElement(code byte) bool {
	switch familyOf(code) {
	case unsupported, codeDescribed, codeNull, codeList32, codeArray32:
		return false
	default:
		return true
	}
}

func scalar(code byte, data []byte) uint64 {
	switch code {
	case codeTrue:
		return 1
	case codeBoolean:
		return min(number(data), 1)
	case codeSmallInt:
		return uint64(uint32(int8(data[0])))
	case codeSmallLong:
		return uint64(int8(data[0]))
	default:
		return number(data)
	}
}

func number(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

// Combine digests an ordered pair of digests. Origin marks depend on it, so it must not change.
func Combine(first, second uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:8], first)
	binary.LittleEndian.PutUint64(pair[8:], second)
	return xxhash.Sum64(pair[:])
}
