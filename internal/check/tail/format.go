package tail

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

// Text shows at most this many bytes of a body and of a property. JSON has them whole.
const shownBody, shownProperty = 4096, 256

// Format says how messages are printed.
type Format struct{ JSON, Bodies bool }

func (f Format) render(at time.Time, s target.Sighting) string {
	// A send by name may arrive as one to the queue's own topic.
	if name, byName := strings.CutPrefix(s.To.Name, topicside.QueueTopicPrefix); byName {
		s.To = topicside.Destination{Name: name, Queue: true}
	}
	if f.JSON {
		return f.renderJSON(at, s)
	}
	return f.renderText(at, s)
}

func (f Format) renderText(at time.Time, s target.Sighting) string {
	var text strings.Builder
	way := "topic " + term.Clean(s.To.Name)
	if s.To.Queue {
		way = "by name"
	} else if s.To.Name == "" {
		way = "topic not given"
	}
	fmt.Fprintf(&text, "%s  %s  %s\n", at.Format("15:04:05.000"), way, term.Count(len(s.Body), "byte"))
	for _, field := range fieldsOf(s.Message).set() {
		fmt.Fprintf(&text, "  %s: %s\n", field.name, excerpt(field.value, shownProperty))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		fmt.Fprintf(&text, "  %s = %s\n", excerpt(name, shownProperty), propertyText(s.Properties[name]))
	}
	if f.Bodies && len(s.Body) > 0 {
		fmt.Fprintf(&text, "  | %s\n", excerpt(string(s.Body), shownBody))
	}
	return text.String()
}

// propertyText quotes a string, so that it cannot pass for a number.
func propertyText(value any) string {
	if text, isText := value.(string); isText {
		return `"` + excerpt(text, shownProperty) + `"`
	}
	return excerpt(fmt.Sprint(value), shownProperty)
}

// excerpt cuts text to one clean line.
func excerpt(text string, limit int) string {
	if len(text) <= limit {
		return term.Clean(text)
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s… (%s)", term.Clean(text[:end]), term.Count(len(text)-end, "more byte"))
}

// fields are the parts of a message other than its properties and its body.
type fields struct {
	Durable         bool      `json:"durable"`
	Priority        uint8     `json:"priority"`
	TTLMillis       int64     `json:"ttl_ms,omitempty"`
	MessageID       string    `json:"message_id,omitempty"`
	CorrelationID   string    `json:"correlation_id,omitempty"`
	Subject         string    `json:"subject,omitempty"`
	ReplyTo         string    `json:"reply_to,omitempty"`
	ContentType     string    `json:"content_type,omitempty"`
	ContentEncoding string    `json:"content_encoding,omitempty"`
	CreationTime    time.Time `json:"creation_time,omitzero"`
}

func fieldsOf(m *topicside.Message) fields {
	const lastYear = 9999 // of RFC 3339
	f := fields{
		Durable: m.Durable, Priority: m.Priority, TTLMillis: m.TTL.Milliseconds(), MessageID: m.MessageID, CorrelationID: m.CorrelationID,
		Subject: m.Subject, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
	}
	if m.ReplyTo.Name != "" {
		f.ReplyTo = m.ReplyTo.String()
	}
	if created := m.CreationTime.UTC(); created.Year() >= 0 && created.Year() <= lastYear {
		f.CreationTime = created
	}
	return f
}

type field struct{ name, value string }

// set lists those that have a value.
func (f fields) set() []field {
	all := []field{
		{"message-id", f.MessageID}, {"correlation-id", f.CorrelationID}, {"subject", f.Subject}, {"reply-to", f.ReplyTo},
		{"content-type", f.ContentType}, {"content-encoding", f.ContentEncoding},
	}
	if f.Durable {
		all = append(all, field{"durable", "true"})
	}
	if f.Priority != 0 {
		all = append(all, field{"priority", strconv.Itoa(int(f.Priority))})
	}
	if f.TTLMillis != 0 {
		all = append(all, field{"ttl", fmt.Sprintf("%d ms", f.TTLMillis)})
	}
	if !f.CreationTime.IsZero() {
		all = append(all, field{"creation-time", f.CreationTime.Format(time.RFC3339Nano)})
	}
	return slices.DeleteFunc(all, func(f field) bool { return f.value == "" })
}
