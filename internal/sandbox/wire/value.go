// Package wire encodes and decodes the part of AMQP 1.0 that a broker needs.
//
// Decoding is safe on any bytes. Values are views into the input and are only
// opened when asked for, so nothing recurses on the input's nesting and nothing
// is allocated on the word of a length field.
//
// It shares no code with the bridge's own reading of AMQP 1.0, so that a mistake
// in either shows up as a disagreement.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrMalformed is wrapped by every error that is about the bytes themselves.
var ErrMalformed = errors.New("malformed AMQP")

var errTruncated = malformed("value is cut short")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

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
)

// maxDescriptors bounds how often one value may be described. Real peers do it once.
const maxDescriptors = 8

// value is one encoded value, not yet interpreted.
type value struct {
	descriptor descriptor // the outermost one
	code       byte
	data       []byte // after the constructor and any size
}

var null = value{descriptor: undescribed, code: codeNull}

// cut splits the first value off b.
func cut(b []byte) (value, []byte, error) {
	outermost := undescribed
	for depth := 0; len(b) > 0 && b[0] == codeDescribed; depth++ {
		if depth == maxDescriptors {
			return null, nil, malformed("descriptors nest too deeply")
		}
		name, rest, err := cutPrimitive(b[1:])
		if err != nil {
			return null, nil, err
		}
		if depth == 0 {
			outermost = descriptorOf(name)
		}
		b = rest
	}
	v, rest, err := cutPrimitive(b)
	v.descriptor = outermost
	return v, rest, err
}

func cutPrimitive(b []byte) (value, []byte, error) {
	if len(b) == 0 {
		return null, nil, errTruncated
	}
	return cutData(b[0], b[1:])
}

// cutData splits off a value whose format code is already known. The code's
// upper half says how wide the value is, even for types we never open.
func cutData(code byte, b []byte) (value, []byte, error) {
	var size uint64
	switch category := code >> 4; {
	case category < 0x4:
		return null, nil, malformed("unknown format code %#02x", code)
	case category == 0x4:
	case category <= 0x9:
		size = 1 << (category - 0x5)
	default:
		var err error
		if size, b, err = cutLength(code, b); err != nil {
			return null, nil, err
		}
	}
	if size > uint64(len(b)) {
		return null, nil, errTruncated
	}
	return value{descriptor: undescribed, code: code, data: b[:size]}, b[size:], nil
}

// cutLength splits off a size or count, which is one or four bytes wide.
func cutLength(code byte, b []byte) (uint64, []byte, error) {
	wide := code&0x10 != 0
	switch {
	case wide && len(b) >= 4:
		return uint64(binary.BigEndian.Uint32(b)), b[4:], nil
	case !wide && len(b) >= 1:
		return uint64(b[0]), b[1:], nil
	}
	return 0, nil, errTruncated
}

func (v value) isNull() bool { return v.code == codeNull }

func (v value) bits() (n uint64) {
	for _, b := range v.data {
		n = n<<8 | uint64(b)
	}
	return n
}

func (v value) unsigned() (uint64, bool) {
	switch v.code {
	case codeUint0, codeUlong0, codeUbyte, codeSmallUint, codeSmallUlong, codeUshort, codeUint, codeUlong:
		return v.bits(), true
	}
	return 0, false
}

func (v value) signed() (int64, bool) {
	switch v.code {
	case codeByte, codeSmallInt, codeSmallLong, codeShort, codeInt, codeLong:
		unused := 64 - 8*len(v.data)
		return int64(v.bits()<<unused) >> unused, true
	}
	return 0, false
}

func (v value) float() (float64, bool) {
	switch v.code {
	case codeFloat:
		return float64(math.Float32frombits(uint32(v.bits()))), true
	case codeDouble:
		return math.Float64frombits(v.bits()), true
	}
	return 0, false
}

func (v value) boolean() (truth, ok bool) {
	switch v.code {
	case codeTrue, codeFalse:
		return v.code == codeTrue, true
	case codeBoolean:
		return v.data[0] != 0, true
	}
	return false, false
}

// text reads a string or a symbol; peers are not always exact about which.
func (v value) text() (string, bool) {
	switch v.code {
	case codeString8, codeString32, codeSymbol8, codeSymbol32:
		return string(v.data), true
	}
	return "", false
}
