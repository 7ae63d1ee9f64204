package mapper

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// view is what an exchange's topics tell of its messages. The planner follows
// messages through the topology as patterns of that: the header levels, if there
// are any, and then the key's words, in the key's own order.
type view struct {
	// id is equal for views in which every binding has the same patterns.
	id string
	// plain is set for the default topics without a key template.
	plain bool
	// maxKeyWords is the most words that a key is promised to have, or 0.
	maxKeyWords int
	// promised is the keys of the key template, or nil without one.
	promised pattern
	// dropped is the words of promised that the topic leaves out.
	dropped []droppedWord
	// dropsKey is set if the topic tells nothing of keys that may have any shape.
	// Patterns then have no words.
	dropsKey bool
	// headers names the header levels, and anyHeaders is their part of a pattern that asks nothing of them.
	headers    []string
	anyHeaders pattern
}

type droppedWord struct {
	name     string
	position int
}

func newView(x *ExchangePlan, maxKeyWords int) *view {
	v := &view{maxKeyWords: maxKeyWords, headers: x.Layout.headerNames()}
	v.anyHeaders = anyHeaders(len(v.headers))
	switch {
	case !x.Templated() && (x.Layout.Key == nil || !x.Keyed):
		v.plain = true
	case x.Layout.Key == nil:
		v.dropsKey = !x.Keyed
	default:
		v.promise(x.Layout)
	}
	v.id = fmt.Sprintf("%t %d %q %v %t %q", v.plain, v.maxKeyWords, v.promised, v.dropped, v.dropsKey, v.headers)
	return v
}

func (v *view) promise(t Template) {
	v.maxKeyWords = len(t.Key)
	for _, word := range t.Key {
		if word.Name == "" {
			v.promised = append(v.promised, EncodeLevel(word.Text))
		} else {
			v.promised = append(v.promised, oneWord)
		}
	}
	for _, name := range t.DroppedWords() {
		v.dropped = append(v.dropped, droppedWord{name, t.Position(name)})
	}
}

// anyLength reports whether patterns stand for keys of any number of words.
func (v *view) anyLength() bool { return v.promised == nil && !v.dropsKey }

// everything is the patterns of all messages.
func (v *view) everything() []pattern { return v.withAnyKey(v.anyHeaders) }

func (v *view) withAnyKey(headers pattern) []pattern {
	if v.anyLength() {
		return []pattern{headers, headers.with(moreWords)}
	}
	return []pattern{headers.with(v.promised...)}
}

func (v *view) withAnyHeaders(keys pattern) pattern {
	if len(v.anyHeaders) == 0 {
		return keys
	}
	return v.anyHeaders.with(keys...)
}

// passage is messages that a binding passes. If the binding also reads levels that the
// topic lacks, it passes only some of them, and no subscription can tell which.
type passage struct {
	keys  pattern
	lacks []TopicLevel
}

// passages returns what a binding on an exchange of that type passes.
func (v *view) passages(vhost *amqpside.Vhost, t amqpside.ExchangeType, b *amqpside.Binding) ([]passage, coverage) {
	switch t {
	case amqpside.Direct:
		return v.keyPassages([]pattern{literalPattern(b.RoutingKey)}, coversAll)
	case amqpside.Topic:
		return v.keyPassages(topicPatterns(b.RoutingKey, v.expansion()))
	case amqpside.Headers:
		return v.headerPassages(vhost, b.HeadersMatch())
	default:
		return v.keyPassages(allKeys, coversAll)
	}
}

// expansion is the most words to which a "#" before a literal is spelt out.
func (v *view) expansion() int {
	return cmp.Or(v.maxKeyWords, DefaultMaxKeyWords)
}

func (v *view) keyPassages(patterns []pattern, covered coverage) ([]passage, coverage) {
	if v.dropsKey {
		all := passage{keys: v.anyHeaders}
		if !slices.EqualFunc(patterns, allKeys, slices.Equal) {
			all.lacks = []TopicLevel{{Kind: KeyLevels}}
		}
		return []passage{all}, coversAll
	}
	passages := make([]passage, 0, len(patterns))
	for _, keys := range patterns {
		if v.promised == nil {
			passages = append(passages, passage{keys: v.withAnyHeaders(keys)})
		} else if keys, ok := intersect(keys, v.promised); ok {
			passages = append(passages, v.dropWords(keys))
		}
	}
	return passages, covered
}

// dropWords asks nothing of the words that the topic leaves out.
func (v *view) dropWords(keys pattern) passage {
	var lacks []TopicLevel
	for _, word := range v.dropped {
		if keys[word.position] != oneWord {
			keys = keys.replacing(word.position, oneWord)
			lacks = append(lacks, TopicLevel{WordLevel, word.name})
		}
	}
	return passage{v.withAnyHeaders(keys), lacks}
}
