package mapper

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// topicContent is what a topic tells of its message.
type topicContent struct {
	// words are those of the key, with "" for any that the template drops.
	words []string
	// headers holds those that the template names, unless the topic says that they are absent.
	headers amqpside.Table
}

func (c topicContent) key() string { return strings.Join(c.words, ".") }

// KeyOf reverses TopicOf. It reports false for a topic that no message gives, and
// for a template that drops a word.
func (x *ExchangePlan) KeyOf(topic string) (key string, ok bool) {
	if !x.owns(topic) || len(x.Layout.DroppedWords()) > 0 {
		return "", false
	}
	content, err := x.read(topic)
	return content.key(), err == nil && x.TopicOf(content.key(), content.headers) == topic
}

// exchangeOf finds the exchange whose topics include that one, or returns nil.
func (p *VhostPlan) exchangeOf(topic string) *ExchangePlan {
	for i := range p.Exchanges {
		// The stem rules out most exchanges at once.
		if x := &p.Exchanges[i]; strings.HasPrefix(topic, x.Topic) && x.owns(topic) {
			return x
		}
	}
	return nil
}

// owns reports whether one of AllTopics matches the topic.
func (x *ExchangePlan) owns(topic string) bool {
	more := true
	for _, level := range x.Layout.Levels {
		if level.Kind == KeyLevels {
			return true
		}
		if !more {
			return false
		}
		var text string
		text, topic, more = strings.Cut(topic, "/")
		if level.Kind == FixedLevel && text != level.Text {
			return false
		}
	}
	return x.HasTopics() && (!more || !x.Templated())
}

// read takes apart a topic that the exchange owns. An application need not escape its
// levels, so TopicOf may spell the result another way.
func (x *ExchangePlan) read(topic string) (topicContent, error) {
	if !x.Templated() {
		return topicContent{words: readWords(strings.Split(topic[len(x.Topic):], "/")[1:])}, nil
	}
	content := topicContent{headers: amqpside.Table{}}
	for _, word := range x.Layout.Key {
		content.words = append(content.words, word.Text)
	}
	levels := strings.Split(topic, "/")
	for i, level := range x.Layout.Levels {
		switch level.Kind {
		case FixedLevel:
		case WordLevel:
			content.words[x.Layout.Position(level.Text)] = readWord(levels[i])
		case KeyLevels:
			content.words = readWords(levels[i:])
		case HeaderLevel:
			if levels[i] == AbsentHeader {
				continue
			}
			value, err := readHeader(levels[i])
			if err != nil {
				return topicContent{}, fmt.Errorf("%s: %w", level, err)
			}
			content.headers[level.Text] = value
		}
	}
	return content, checkJoinable(content.words)
}

func readWords(levels []string) []string {
	for i, level := range levels {
		levels[i] = readWord(level)
	}
	return levels
}

func readWord(level string) string {
	if level == emptyWord {
		return ""
	}
	return cmp.Or(DecodeLevel(level), level)
}

// readHeader does not guess at a typed value, which as text would match other bindings.
func readHeader(level string) (any, error) {
	if !strings.HasPrefix(level, typedPrefix) {
		return readWord(level), nil
	}
	value, ok := DecodeHeader(level)
	if !ok {
		return nil, fmt.Errorf("%q is no typed value such as =1, =1.5 or =true, and in a string a first = is written %%3D", level)
	}
	return value, nil
}

// checkJoinable tells why RabbitMQ would find other words than these in their key.
func checkJoinable(words []string) error {
	for _, word := range words {
		if strings.Contains(word, ".") {
			return fmt.Errorf("%q has a dot, so it would be several words of the routing key", word)
		}
	}
	if len(words) == 1 && words[0] == "" {
		return errors.New("its only word is empty, and the empty routing key has no words")
	}
	return nil
}

// restoreHeaders makes the headers that the template names agree with the topic, by which
// the target routed. One that agrees already keeps its type. It returns those that it
// changed, each as a list of the value that it had, or an empty one.
func (x *ExchangePlan) restoreHeaders(headers amqpside.Table, content topicContent) amqpside.Table {
	var replaced amqpside.Table
	for _, level := range x.Layout.Levels {
		name := level.Text
		if level.Kind != HeaderLevel || headerLevel(headers, name) == headerLevel(content.headers, name) {
			continue
		}
		if replaced == nil {
			replaced = amqpside.Table{}
		}
		replaced[name] = []any{}
		if old, present := headers[name]; present {
			replaced[name] = []any{old}
		}
		delete(headers, name)
		if value, present := content.headers[name]; present {
			headers[name] = value
		}
	}
	return replaced
}

// asPublished returns a returned message with the headers that it had on the target, where
// selectors read those and not the ones restored from its topic.
func asPublished(m *amqpside.Message) *amqpside.Message {
	replaced, _ := m.Headers[headerReplaced].(amqpside.Table)
	if len(replaced) == 0 {
		return m
	}
	original := *m
	original.Headers = maps.Clone(m.Headers)
	for name, entry := range replaced {
		delete(original.Headers, name)
		if old, _ := entry.([]any); len(old) == 1 {
			original.Headers[name] = old[0]
		}
	}
	return &original
}
