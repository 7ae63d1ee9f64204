package mapper

import (
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// Templated reports whether the options chose the exchange's topics.
func (x *ExchangePlan) Templated() bool { return x.TopicTemplate != "" }

// KeepsPromise reports whether a routing key is as KeyTemplate and MaxKeyWords promise.
func (x *ExchangePlan) KeepsPromise(key string) bool {
	if x.Layout.Key == nil && x.MaxKeyWords == 0 {
		return true
	}
	words := amqpside.Words(key)
	return x.Layout.fitsKey(words) && (x.MaxKeyWords == 0 || len(words) <= x.MaxKeyWords)
}

// FitsKeyTemplate is KeepsPromise without regard to MaxKeyWords.
func (x *ExchangePlan) FitsKeyTemplate(key string) bool {
	return x.Layout.Key == nil || x.Layout.fitsKey(amqpside.Words(key))
}

// keyHeaders hold the further routing keys of a message.
var keyHeaders = [...]string{"CC", "BCC"}

// KeyOffTemplate returns a key of the message that does not fit KeyTemplate: its own, or one in CC or BCC.
func (x *ExchangePlan) KeyOffTemplate(m *amqpside.Message) (key string, found bool) {
	if !x.FitsKeyTemplate(m.RoutingKey) {
		return m.RoutingKey, true
	}
	for _, header := range keyHeaders {
		keys, _ := m.Headers[header].([]any)
		for _, item := range keys {
			if key, isKey := item.(string); isKey && !x.FitsKeyTemplate(key) {
				return key, true
			}
		}
	}
	return "", false
}

// MoveUnder puts one more level before each of the exchange's topics. Unlike a root, it
// leaves the rest as it was, so that subscriptions with that level before them still match.
func (x *ExchangePlan) MoveUnder(level string) {
	if !x.HasTopics() {
		return
	}
	x.Layout.Levels = append([]TopicLevel{{FixedLevel, level}}, x.Layout.Levels...)
	x.Topic = x.Layout.stem()
	x.ownStart += len(level) + len("/")
}

// TopicFor is TopicOf for a message without headers.
func (x *ExchangePlan) TopicFor(key string) string { return x.TopicOf(key, nil) }

// TopicOf returns the topic of a message, or "" if it has none. A template without {key}
// has none for a key that does not fit KeyTemplate, since its topic would pose as
// another key's. The topic may be too long for the target: see topicside.Fits.
func (x *ExchangePlan) TopicOf(key string, headers amqpside.Table) string {
	var buffer [topicside.MaxTopicBytes]byte
	if !x.Templated() {
		if !x.Keyed {
			return x.Topic
		}
		return string(appendKey(append(buffer[:0], x.Topic...), key))
	}

	var words []string
	if !x.Keyed {
		words = amqpside.Words(key)
		if !x.Layout.fitsKey(words) {
			return ""
		}
	}
	topic := buffer[:0]
	for _, level := range x.Layout.Levels {
		switch level.Kind {
		case FixedLevel:
			topic = append(append(topic, '/'), level.Text...)
		case WordLevel:
			topic = appendLevel(append(topic, '/'), words[x.Layout.Position(level.Text)])
		case HeaderLevel:
			topic = append(append(topic, '/'), headerLevel(headers, level.Text)...)
		case KeyLevels:
			topic = appendKey(topic, key)
		}
	}
	text := strings.TrimPrefix(string(topic), "/")
	return text[:x.ownStart] + escapeStart(text[x.ownStart:])
}

func appendKey(topic []byte, key string) []byte {
	for more := key != ""; more; {
		var word string
		word, key, more = strings.Cut(key, ".")
		topic = appendLevel(append(topic, '/'), word)
	}
	return topic
}

func headerLevel(headers amqpside.Table, name string) string {
	if value, present := headers[name]; present {
		return EncodeHeader(value)
	}
	return AbsentHeader
}

// AllTopics returns subscriptions that together match every topic of the exchange.
// Without a template they match whatever follows its name, read or not.
func (x *ExchangePlan) AllTopics() []string {
	var levels []string
	for _, level := range x.Layout.Levels {
		switch level.Kind {
		case FixedLevel:
			levels = append(levels, level.Text)
		case WordLevel, HeaderLevel:
			levels = append(levels, oneWord)
		case KeyLevels:
		}
	}
	switch head := strings.Join(levels, "/"); {
	case head == "":
		return nil
	case x.Keyed || !x.Templated():
		return []string{head, head + "/" + moreWords}
	default:
		return []string{head}
	}
}
