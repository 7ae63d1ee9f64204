package wire

import "math"

// maxSymbols bounds a list of capabilities or mechanisms. Real ones hold a handful.
const maxSymbols = 64

// fields reads the elements of a list or map in order. Past the end, and after
// an error, every element is null; the first error is kept in *err.
type fields struct {
	rest []byte
	left uint64
	err  *error
}

// openCompound starts reading v, which may be a list, a map or null.
func openCompound(v value, err *error) fields {
	f := fields{err: err}
	switch v.code {
	case codeNull, codeList0:
	case codeList8, codeList32, codeMap8, codeMap32:
		var cutErr error
		f.left, f.rest, cutErr = cutLength(v.code, v.data)
		f.fail(cutErr)
	default:
		f.mismatch(v, "list or map")
	}
	return f
}

func (f *fields) fail(err error) {
	if *f.err == nil {
		*f.err = err
	}
}

func (f *fields) mismatch(v value, want string) {
	f.fail(malformed("want a %s, found format code %#02x", want, v.code))
}

func (f *fields) more() bool { return f.left > 0 && *f.err == nil }

func (f *fields) next() value {
	if !f.more() {
		return null
	}
	v, rest, err := cut(f.rest)
	if err != nil {
		f.fail(err)
		return null
	}
	f.rest, f.left = rest, f.left-1
	return v
}

// nextEncoded also returns the element as it was written.
func (f *fields) nextEncoded() (value, []byte) {
	if !f.more() {
		return null, []byte{codeNull}
	}
	before := f.rest
	v := f.next()
	return v, before[:len(before)-len(f.rest)]
}

func (f *fields) skip(n int) {
	for range n {
		f.next()
	}
}

// number reads an unsigned integer of at most limit, and whether there was one.
func (f *fields) number(limit uint64) (uint64, bool) {
	v := f.next()
	if v.isNull() {
		return 0, false
	}
	n, ok := v.unsigned()
	if !ok || n > limit {
		f.mismatch(v, "number in range")
		return 0, false
	}
	return n, true
}

func (f *fields) numberOr(fallback, limit uint64) uint64 {
	if n, ok := f.number(limit); ok {
		return n
	}
	return fallback
}

func (f *fields) uintOr(fallback uint32) uint32 {
	return uint32(f.numberOr(uint64(fallback), math.MaxUint32))
}

func (f *fields) optionalUint() *uint32 {
	if n, ok := f.number(math.MaxUint32); ok {
		return new(uint32(n))
	}
	return nil
}

func (f *fields) requiredUint() uint32 {
	n, ok := f.number(math.MaxUint32)
	if !ok {
		f.fail(errMissingField)
	}
	return uint32(n)
}

var errMissingField = malformed("a mandatory field is missing")

func (f *fields) boolean() bool {
	v := f.next()
	truth, ok := v.boolean()
	if !ok && !v.isNull() {
		f.mismatch(v, "boolean")
	}
	return truth
}

func (f *fields) text() string {
	v := f.next()
	s, ok := v.text()
	if !ok && !v.isNull() {
		f.mismatch(v, "string or symbol")
	}
	return s
}

// binary returns a view into the input.
func (f *fields) binary() []byte {
	v := f.next()
	if v.code != codeBinary8 && v.code != codeBinary32 && !v.isNull() {
		f.mismatch(v, "binary")
	}
	if len(v.data) == 0 {
		return nil
	}
	return v.data
}

// symbols reads a field that holds one symbol or an array of them.
func (f *fields) symbols() []string {
	v := f.next()
	if s, ok := v.text(); ok {
		return []string{s}
	}
	if v.code != codeArray8 && v.code != codeArray32 {
		if !v.isNull() {
			f.mismatch(v, "symbol array")
		}
		return nil
	}
	symbols, err := symbolArray(v)
	f.fail(err)
	return symbols
}

func symbolArray(array value) ([]string, error) {
	count, rest, err := cutLength(array.code, array.data)
	switch {
	case err != nil || count == 0:
		return nil, err
	case count > maxSymbols:
		return nil, malformed("array of %d symbols", count)
	case len(rest) == 0:
		return nil, errTruncated
	}
	code, rest := rest[0], rest[1:]
	symbols := make([]string, count)
	for i := range symbols {
		var element value
		if element, rest, err = cutData(code, rest); err != nil {
			return nil, err
		}
		var ok bool
		symbols[i], ok = element.text()
		if !ok {
			return nil, malformed("array of format code %#02x, not of symbols", code)
		}
	}
	return symbols, nil
}
