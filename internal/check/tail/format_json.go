package tail

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// line is a message in JSON.
type line struct {
	FormatVersion int       `json:"format_version"`
	Time          time.Time `json:"time"`
	Topic         string    `json:"topic,omitempty"`
	ByName        bool      `json:"by_name"`
	fields
	Properties map[string]any `json:"properties"`
	Size       int            `json:"size"`
	Structured bool           `json:"structured,omitempty"`
	Body       *string        `json:"body,omitempty"`
	BodyBase64 []byte         `json:"body_base64,omitempty"`
}

func (f Format) renderJSON(at time.Time, s target.Sighting) string {
	l := line{
		FormatVersion: 1, Time: at.UTC(), ByName: s.To.Queue, fields: fieldsOf(s.Message),
		Properties: map[string]any{}, Size: len(s.Body), Structured: s.Structured,
	}
	if !s.To.Queue {
		l.Topic = s.To.Name
	}
	for name, value := range s.Properties {
		l.Properties[name] = jsonValue(value)
	}
	if f.Bodies && utf8.Valid(s.Body) && !s.Structured {
		l.Body = new(string(s.Body))
	} else if f.Bodies {
		l.BodyBase64 = s.Body
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // it holds nothing that JSON lacks
	return escapeUnprintable(strings.TrimSuffix(text.String(), "\n")) + "\n"
}

// jsonValue gives what JSON has no form for as tagged JSON, as the bridge does with such headers.
func jsonValue(value any) any {
	isFinite := func(number float64) bool { return !math.IsNaN(number) && !math.IsInf(number, 0) }
	plain := false
	switch v := value.(type) {
	case nil, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64:
		plain = true
	case string:
		plain = utf8.ValidString(v)
	case float32:
		plain = isFinite(float64(v))
	case float64:
		plain = isFinite(v)
	}
	if plain {
		return value
	}
	return amqpside.MarshalValue(mapper.FieldValue(value))
}

// escapeUnprintable escapes what JSON lets through, but a terminal would obey or hide.
func escapeUnprintable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
