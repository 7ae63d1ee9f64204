package topicside

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/selector"
)

// MaxSelectorBytes is the longest selector that Solace takes.
const MaxSelectorBytes = 2000

// shortFieldNames are Solace's own names for fields of the message header.
var shortFieldNames = []string{"ci", "mi", "rt", "ts", "mt", "si", "sn", "ex", "ct", "ce"}

// IsFieldName reports whether a selector may take the name for a field of the
// message header rather than for a property.
func IsFieldName(name string) bool {
	return strings.HasPrefix(name, "JMS") || slices.Contains(shortFieldNames, name)
}

// ParseSelector reads a selector that Solace would take. It refuses one that
// reads a field of the message header, since how those cross from AMQP 1.0 is
// not documented.
func ParseSelector(text string) (selector.Expr, error) {
	if len(text) > MaxSelectorBytes {
		return nil, fmt.Errorf("it has %d bytes, and Solace takes %d", len(text), MaxSelectorBytes)
	}
	e, err := selector.Parse(text)
	if err != nil {
		return nil, err
	}
	selector.Walk(e, func(node selector.Expr) {
		if name, ok := node.(selector.Identifier); ok && IsFieldName(string(name)) && err == nil {
			err = fmt.Errorf("%s names a field of the message header, and only application properties are modelled", name)
		}
	})
	return e, err
}
