package amqpserver

import (
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
	"github.com/topicbridge/topicbridge/selector"
)

// compileSelector turns a source's selector filter into the broker's predicate.
func compileSelector(text string) (broker.Selector, *wire.Error) {
	const maxBytes = 2000
	if strings.TrimSpace(text) == "" {
		return broker.Selector{}, nil
	}
	if len(text) > maxBytes {
		return broker.Selector{}, wire.Errorf(wire.InvalidField, "invalid selector: longer than %d bytes", maxBytes)
	}
	condition, err := selector.Parse(text)
	if err != nil {
		return broker.Selector{}, wire.Errorf(wire.InvalidField, "invalid selector: %v", err)
	}
	return broker.Selector{Text: text, Matches: func(encoded []byte) bool {
		properties, err := wire.ApplicationProperties(encoded)
		return err == nil && selector.Eval(condition, func(name string) any { return properties[name] }) == selector.True
	}}, nil
}
