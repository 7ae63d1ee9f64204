package amqpside

import (
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxInputSize is the most that this package reads. Planning that much takes many
// gigabytes, so the topicbridge command has lower limits.
const MaxInputSize = 512 << 20

// ErrTooLarge is returned for input of more than MaxInputSize bytes.
var ErrTooLarge = errors.New("larger than the limit of 512 MiB")

// ReadText reads UTF-8 or UTF-16 text, with or without a byte order mark, and
// returns it as UTF-8. Other encodings are refused, because guessing one would
// change names and routing keys.
func ReadText(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxInputSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxInputSize {
		return nil, ErrTooLarge
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(unmarked(raw)), encoding.UTF8Validator), raw)
	if err != nil {
		return nil, errorAt(text, len(text), errors.New("not valid UTF-8: if the file is text, save it as UTF-8"))
	}
	return text, nil
}

// unmarked keeps ReadText's promise to read UTF-16 that has no mark, and starts in ASCII.
func unmarked(raw []byte) transform.Transformer {
	switch {
	case len(raw) > 1 && raw[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case len(raw) > 1 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return transform.Nop
	}
}
