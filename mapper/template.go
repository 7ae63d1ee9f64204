package mapper

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Template says how an exchange's messages become topics.
type Template struct {
	// Key is the words that its routing keys are promised to have. Nil promises nothing.
	Key []KeyWord
	// Levels is empty for an exchange that has no topics.
	Levels []TopicLevel
}

// KeyWord is one word of a promised key: any word, which has a Name, or else the word Text.
type KeyWord struct {
	Name string
	Text string
}

// TopicLevel is one piece of a topic template.
type TopicLevel struct {
	Kind LevelKind
	// Text is the fixed level itself, or the name of the word or the header.
	Text string
}

// LevelKind says what fills a TopicLevel.
type LevelKind uint8

// The kinds of level.
const (
	FixedLevel  LevelKind = iota
	WordLevel             // one named word of the key
	HeaderLevel           // a header's value, as EncodeHeader writes it
	KeyLevels             // every word of the key, a level each; it comes last
)

// The placeholders that are not a word's name.
const (
	keyPlaceholder = "key"
	headerPrefix   = "header."
)

// String writes the level as a template does.
func (l TopicLevel) String() string {
	switch l.Kind {
	case WordLevel:
		return "{" + l.Text + "}"
	case HeaderLevel:
		return "{" + headerPrefix + l.Text + "}"
	case KeyLevels:
		return "{" + keyPlaceholder + "}"
	default:
		return l.Text
	}
}

// String writes the topics as a template, such as "acme/{region}/{header.format}".
func (t Template) String() string {
	levels := make([]string, len(t.Levels))
	for i, level := range t.Levels {
		levels[i] = level.String()
	}
	return strings.Join(levels, "/")
}

// Has reports whether some level is of that kind.
func (t Template) Has(kind LevelKind) bool {
	return slices.ContainsFunc(t.Levels, func(l TopicLevel) bool { return l.Kind == kind })
}

// Position tells which word of the key has that name, counting from 0, or returns -1.
func (t Template) Position(name string) int {
	return slices.IndexFunc(t.Key, func(w KeyWord) bool { return w.Name == name })
}

// DroppedWords names the words of Key that the topic leaves out.
func (t Template) DroppedWords() (names []string) {
	if t.Has(KeyLevels) {
		return nil
	}
	for _, w := range t.Key {
		if w.Name != "" && !slices.Contains(t.Levels, TopicLevel{WordLevel, w.Name}) {
			names = append(names, w.Name)
		}
	}
	return names
}

// headerNames names the headers that are levels, in their order.
func (t Template) headerNames() (names []string) {
	for _, level := range t.Levels {
		if level.Kind == HeaderLevel {
			names = append(names, level.Text)
		}
	}
	return names
}

// fitsKey reports whether the words of a routing key are as Key promises.
func (t Template) fitsKey(words []string) bool {
	return t.Key == nil || slices.EqualFunc(t.Key, words, func(w KeyWord, word string) bool { return w.Name != "" || w.Text == word })
}

// stem is the fixed levels that start every topic.
func (t Template) stem() string {
	end := slices.IndexFunc(t.Levels, func(l TopicLevel) bool { return l.Kind != FixedLevel })
	if end < 0 {
		return t.String()
	}
	return Template{Levels: t.Levels[:end]}.String()
}

func fixedLevels(topic string) (levels []TopicLevel) {
	for level := range strings.SplitSeq(topic, "/") {
		levels = append(levels, TopicLevel{FixedLevel, level})
	}
	return levels
}

// planExchange gives an exchange its template: the one in its options, or else its
// name, followed by the key if that is read.
func planExchange(x amqpside.Exchange, naming Naming, options ExchangeOptions, keyIsRead bool) (ExchangePlan, error) {
	t, err := options.Template()
	if err != nil {
		return ExchangePlan{}, err
	}
	switch {
	case options.TopicTemplate == "":
		t.Levels = fixedLevels(naming.prefix(x))
		if keyIsRead {
			t.Levels = append(t.Levels, TopicLevel{Kind: KeyLevels})
		}
	case naming.Root != "":
		t.Levels = append(fixedLevels(naming.Root), t.Levels...)
	}
	return ExchangePlan{Name: x.Name, Topic: t.stem(), Keyed: t.Has(KeyLevels), Layout: t, ExchangeOptions: options}, nil
}
