// Package probe reads and writes messages that stand for a routing question:
// an exchange, a key and headers, with no body.
package probe

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Probe is one line of a messages file.
type Probe struct {
	// Vhost is needed only where there are several.
	Vhost      string         `json:"vhost,omitempty"`
	Exchange   string         `json:"exchange"`
	RoutingKey string         `json:"routing_key"`
	Headers    amqpside.Table `json:"headers"`
}

// Message returns the probe as a message.
func (p Probe) Message() *amqpside.Message {
	return &amqpside.Message{Exchange: p.Exchange, RoutingKey: p.RoutingKey, Headers: p.Headers}
}

// String describes the probe in a line.
func (p Probe) String() string {
	text := fmt.Sprintf("exchange %q, key %q", p.Exchange, p.RoutingKey)
	if len(p.Headers) > 0 {
		headers, _ := p.Headers.MarshalJSON() // every Table value encodes
		text += ", headers " + string(headers)
	}
	return text
}

// ParseHeaders reads name=value pairs. A value that is JSON has that type, so
// n=1 is an integer, n=1.0 a float and n='"1"' a string. Any other is a string.
func ParseHeaders(pairs []string) (amqpside.Table, error) {
	headers := amqpside.Table{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("header %q is not name=value", pair)
		}
		headers[name] = value
		if json.Valid([]byte(value)) {
			var typed amqpside.Table
			if err := json.Unmarshal([]byte(`{"value":`+value+`}`), &typed); err != nil {
				return nil, fmt.Errorf("header %q: %w", name, err)
			}
			headers[name] = typed["value"]
		}
	}
	return headers, nil
}
