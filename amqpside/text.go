package amqpside

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const (
	// MaxInputSize is several times the export of a million bindings.
	MaxInputSize = 512 << 20
	// maxNesting is far more than arguments ever use, and bounds recursion.
	maxNesting = 64
)

// ErrTooLarge is returned for input of more than MaxInputSize bytes.
var ErrTooLarge = errors.New("larger than the limit of 512 MiB")

// SyntaxError is a fault at a known line of the input.
type SyntaxError struct {
	Line int
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

func errorAt(text []byte, offset int, err error) error {
	return &SyntaxError{Line: 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")), Err: err}
}

// ReadText reads UTF-8 or UTF-16 text, with or without a byte order mark, and
// returns it as UTF-8. Other encodings are refused, because guessing one would
// change names and routing keys.
func ReadText(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxInputSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxInputSize {
		return nil, ErrTooLarge
	}
	if bytes.HasPrefix(text, []byte("\x1f\x8b")) || bytes.HasPrefix(text, []byte("PK\x03\x04")) {
		return nil, errors.New("this is a compressed file: unpack it first")
	}
	if order, ok := utf16Order(text); ok {
		if text, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(text); err != nil {
			return nil, fmt.Errorf("reading UTF-16: %w", err)
		}
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !utf8.Valid(text) {
		return nil, errorAt(text, validPrefix(text), errors.New("not valid UTF-8: save the file as UTF-8"))
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its mark or by a first character in ASCII.
func utf16Order(text []byte) (order unicode.Endianness, ok bool) {
	switch {
	case len(text) < 2:
		return order, false
	case text[0] == 0xff && text[1] == 0xfe, text[0] != 0 && text[1] == 0:
		return unicode.LittleEndian, true
	case text[0] == 0xfe && text[1] == 0xff, text[0] == 0 && text[1] != 0:
		return unicode.BigEndian, true
	default:
		return order, false
	}
}

func validPrefix(text []byte) int {
	offset := 0
	for offset < len(text) {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}

func checkNesting(text []byte) error {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return errorAt(text, i, fmt.Errorf("nested deeper than the limit of %d", maxNesting))
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}
