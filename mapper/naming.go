package mapper

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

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

const (
	reservedStarts = "#_$!"
	emptyWord      = "%"
)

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

// DecodeLevel returns the word that a topic level stands for, or "" if the
// level is not well formed.
func DecodeLevel(level string) string {
	word, _ := url.PathUnescape(level)
	return word
}

// EncodeLevel returns the topic level that stands for a word of a routing key.
func EncodeLevel(word string) string {
	var buffer [64]byte
	level := appendLevel(buffer[:0], word)
	if string(level) == word { // as most are, which then need no memory
		return word
	}
	return string(level)
}

func appendLevel(level []byte, word string) []byte {
	if word == "" {
		return append(level, emptyWord...)
	}
	for i := 0; i < len(word); {
		c, size := word[i], 1
		if c >= utf8.RuneSelf {
			_, size = utf8.DecodeRuneInString(word[i:])
		}
		switch {
		case size > 1:
			level = append(level, word[i:i+size]...)
		case c < ' ' || c >= 0x7f || c == '%' || c == '/' || c == '*' || c == '>':
			level = appendEscape(level, c)
		default:
			level = append(level, c)
		}
		i += size
	}
	return level
}

func appendEscape(text []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(text, '%', digits[c>>4], digits[c&15])
}
