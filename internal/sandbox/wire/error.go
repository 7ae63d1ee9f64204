package wire

import (
	"fmt"
	"strings"
)

// Condition is the machine-readable part of an Error.
type Condition string

// The standard conditions that the sandbox raises.
const (
	ConnectionForced      Condition = "amqp:connection:forced"
	DecodeError           Condition = "amqp:decode-error"
	FramingError          Condition = "amqp:connection:framing-error"
	HandleInUse           Condition = "amqp:session:handle-in-use"
	IllegalState          Condition = "amqp:illegal-state"
	InvalidField          Condition = "amqp:invalid-field"
	MessageSizeExceeded   Condition = "amqp:link:message-size-exceeded"
	NotAllowed            Condition = "amqp:not-allowed"
	NotFound              Condition = "amqp:not-found"
	NotImplemented        Condition = "amqp:not-implemented"
	ResourceDeleted       Condition = "amqp:resource-deleted"
	ResourceLimitExceeded Condition = "amqp:resource-limit-exceeded"
	UnattachedHandle      Condition = "amqp:session:unattached-handle"
	UnauthorizedAccess    Condition = "amqp:unauthorized-access"
)

// maxDescription keeps a frame that carries an error within MinFrameSize.
const maxDescription = 400

// Error says why a delivery, link, session or connection failed.
type Error struct {
	Condition   Condition
	Description string
}

// Errorf returns an Error whose description is valid UTF-8 and fits any frame.
func Errorf(condition Condition, format string, args ...any) *Error {
	description := fmt.Sprintf(format, args...)
	description = description[:min(len(description), maxDescription)]
	return &Error{Condition: condition, Description: strings.ToValidUTF8(description, "?")}
}

func (e *Error) Error() string { return string(e.Condition) + ": " + e.Description }

func decodeError(parent *fields) *Error {
	v := parent.next()
	if v.isNull() {
		return nil
	}
	f := openCompound(v, parent.err)
	return &Error{Condition: Condition(f.text()), Description: f.text()}
}

func (e *Error) appendTo(buf []byte) []byte {
	if e == nil {
		return append(buf, codeNull)
	}
	b := beginComposite(buf, descError)
	b.symbol(string(e.Condition))
	b.string(e.Description)
	return b.end()
}
