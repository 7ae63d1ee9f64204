package mapper

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// Naming decides the levels that come before the routing key in a topic.
type Naming struct {
	// Root is a run of fixed levels, such as "acme/prod".
	Root string
	// WithType puts the exchange's type before its name.
	WithType bool
}

// Check tells why the root cannot start a topic.
func (n Naming) Check() error {
	if n.Root == "" {
		return nil
	}
	if strings.ContainsAny(n.Root, "*>") || strings.ContainsAny(n.Root[:1], reservedStarts) {
		return fmt.Errorf("root %q must not hold * or >, nor start with one of %s", n.Root, reservedStarts)
	}
	if err := topicside.CheckTopic(n.Root); err != nil {
		return fmt.Errorf("root %q: %w", n.Root, err)
	}
	return nil
}

const reservedStarts = "#_$!"

func (n Naming) prefix(x amqpside.Exchange) string {
	prefix := EncodeLevel(x.Name)
	if n.WithType {
		prefix = EncodeLevel(string(x.RoutesAs())) + "/" + prefix
	}
	if n.Root != "" {
		return n.Root + "/" + prefix
	}
	return escapeStart(prefix)
}

// escapeStart keeps a topic out of those that Solace reserves.
func escapeStart(topic string) string {
	if topic != "" && strings.ContainsAny(topic[:1], reservedStarts) {
		return string(appendEscape(nil, topic[0])) + topic[1:]
	}
	return topic
}
