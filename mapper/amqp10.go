package mapper

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/sections"
	"github.com/topicbridge/topicbridge/topicside"
)

// RabbitMQ converts what was published over AMQP 1.0 before the tap gets it. This file
// undoes that as far as it can be told, and does it again on the way back.

const (
	// encodedBody says that a body is AMQP 1.0 sections. RabbitMQ gives such a message this type.
	// On one that began on the target, whose type is its subject, the bridge sets headerBody to it.
	encodedBody = "amqp-1.0"
	headerBody  = "x-topicbridge-body"

	// propBody stands for the type encodedBody. It holds a sections.Kind, or structuredBody.
	propBody       = bridgePrefix + "body"
	structuredBody = "structured"
	propFooter     = bridgePrefix + "footer"

	// RabbitMQ moves an id to one of these headers if it is binary, or too long for its property.
	headerMessageID     = "x-message-id"
	headerCorrelationID = "x-correlation-id"
	uuidPrefix          = "urn:uuid:"
)

var uuidText = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// bodyForm says how a body was sent. The zero value is plain data.
type bodyForm struct {
	kind       sections.Kind
	structured bool
	footer     []byte
	// byHeader is set if headerBody said so, and not the message's type.
	byHeader bool
}

// unwrapBody returns m without what only says that its body is encoded. A message
// that says so of a body that is not stays as it is.
func unwrapBody(m *amqpside.Message) (*amqpside.Message, bodyForm) {
	byType := m.Type == encodedBody
	if !byType && m.Headers[headerBody] != encodedBody {
		return m, bodyForm{}
	}
	body, valid := sections.Parse(m.Body)
	kind, content, plain := body.Plain()
	if !valid {
		return m, bodyForm{}
	}
	if !byType {
		fromTarget := !plain && body.Footer == nil
		return m, bodyForm{structured: fromTarget, byHeader: fromTarget}
	}
	unwrapped := *m
	unwrapped.Type, unwrapped.Body = "", body.Encoded
	if plain {
		unwrapped.Body = content
	}
	return &unwrapped, bodyForm{kind: kind, structured: !plain, footer: body.Footer}
}

// isBytes reports whether the target could take the body for text by its content type.
func (f bodyForm) isBytes() bool {
	return !f.structured && (f.kind == "" || f.kind == sections.Binary)
}

// convertAMQP10 gives out the body's form and the types of the ids.
func convertAMQP10(m *amqpside.Message, form bodyForm, out *topicside.Message, props *propertyWriter) {
	out.MessageID, out.MessageIDType = form.typedID(m.MessageID, out.MessageID, m.Headers[headerMessageID])
	out.CorrelationID, out.CorrelationIDType = form.typedID(m.CorrelationID, out.CorrelationID, m.Headers[headerCorrelationID])
	out.Structured, out.ValueType = form.structured, string(form.kind)
	switch {
	case form.kind != "":
		props.set(propBody, string(form.kind))
	case form.structured && !form.byHeader:
		props.set(propBody, structuredBody)
	default:
		return
	}
	if form.footer != nil {
		out.Footer = form.footer
		props.set(propFooter, form.footer)
	}
	// Only here is an app id known to have been a group id, by which Solace partitions a queue.
	if utf8.ValidString(m.AppID) {
		out.GroupID = m.AppID
	}
}

// typedID takes an id as RabbitMQ gave it, as its field could carry it, and from its header. Nothing
// but the body tells a uuid from an AMQP 0-9-1 publisher's string, which must stay a string.
func (f bodyForm) typedID(given, carried string, header any) (string, topicside.IDType) {
	if given == "" {
		return movedID(header)
	}
	isOfAMQP10 := f.kind != "" || f.structured && !f.byHeader
	if uuid, found := strings.CutPrefix(given, uuidPrefix); found && isOfAMQP10 && uuidText.MatchString(uuid) {
		return uuid, topicside.UUID
	}
	return carried, topicside.StringID
}

// movedID leaves a short string alone, which is an application's own header.
func movedID(header any) (string, topicside.IDType) {
	switch id := header.(type) {
	case []byte:
		if len(id) > 0 {
			return string(id), topicside.BinaryID
		}
	case string:
		if len(id) > amqpside.MaxKeyBytes && utf8.ValidString(id) {
			return id, topicside.StringID
		}
	}
	return "", topicside.StringID
}

// restoreID reverses typedID. A uuid of a message that began on the target is its bare text.
func restoreID(id string, kind topicside.IDType, values amqpside.Table, header string) string {
	if kind == topicside.UUID && values[propBody] != nil {
		return uuidPrefix + id
	}
	if moved, movedKind := movedID(values[header]); id == moved && kind == movedKind {
		return ""
	}
	return id
}

// restoreBody reverses unwrapBody. It leaves alone a body that is not what propBody
// says, as when an application has copied the properties onto another message.
func restoreBody(m *topicside.Message, values amqpside.Table, out *amqpside.Message) {
	form, _ := values[propBody].(string)
	encoded, fits := m.Body, m.Structured && form == structuredBody
	if !m.Structured && form != "" {
		encoded, fits = sections.Encode(sections.Kind(form), m.Body)
	}
	if !fits || out.Type != "" {
		if m.Structured {
			values[headerBody] = encodedBody
		}
		return
	}
	out.Type, out.Body = encodedBody, encoded
	if footer, present := values[propFooter].([]byte); present {
		whole := slices.Concat(encoded, footer)
		if _, valid := sections.Parse(whole); valid {
			out.Body = whole
		}
	}
}
