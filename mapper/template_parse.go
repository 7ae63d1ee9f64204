package mapper

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// TemplateError tells what is wrong with an exchange's templates.
type TemplateError struct {
	// Attribute is the one to correct: "key" or "topic".
	Attribute string
	Err       error
}

func (e *TemplateError) Error() string { return e.Attribute + " template: " + e.Err.Error() }

func (e *TemplateError) Unwrap() error { return e.Err }

// Template reads KeyTemplate and TopicTemplate, and checks them against the other
// options. Its error is a *TemplateError.
func (o ExchangeOptions) Template() (Template, error) {
	key, err := parseKey(o.KeyTemplate)
	if err == nil && o.MaxKeyWords > 0 && len(key) > o.MaxKeyWords {
		err = fmt.Errorf("it has %d words, and max_key_words promises at most %d", len(key), o.MaxKeyWords)
	}
	if err != nil {
		return Template{}, &TemplateError{"key", err}
	}
	t := Template{Key: key}
	if o.TopicTemplate == "" {
		return t, nil
	}
	t.Levels, err = parseTopic(o.TopicTemplate)
	if err == nil {
		err = t.checkWords(o.Return)
	}
	if err != nil {
		return Template{}, &TemplateError{"topic", err}
	}
	return t, nil
}

var wordName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// splitOutsideBraces cuts a template at each separator that is not part of a name.
func splitOutsideBraces(text string, separator byte) (pieces []string) {
	start, inside := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '{' || c == '}':
			inside = c == '{'
		case c == separator && !inside:
			pieces = append(pieces, text[start:i])
			start = i + 1
		}
	}
	return append(pieces, text[start:])
}

// placeholder returns the name in a piece such as "{name}", or "" for a piece without braces.
func placeholder(piece, whole string) (string, error) {
	if !strings.ContainsAny(piece, "{}") {
		return "", nil
	}
	name, opens := strings.CutPrefix(piece, "{")
	name, closes := strings.CutSuffix(name, "}")
	if !opens || !closes || name == "" || strings.ContainsAny(name, "{}") {
		return "", fmt.Errorf("%q is neither fixed text nor one name in braces, and a name must fill a whole %s", piece, whole)
	}
	return name, nil
}

func parseKey(text string) (key []KeyWord, err error) {
	if text == "" {
		return nil, nil
	}
	for _, piece := range splitOutsideBraces(text, '.') {
		word, err := parseKeyWord(piece)
		if err != nil {
			return nil, err
		}
		if word.Name != "" && slices.Contains(key, word) {
			return nil, fmt.Errorf("%s names two words", piece)
		}
		if len(key) == topicside.MaxTopicLevels-1 {
			return nil, fmt.Errorf("it has more than %d words", len(key))
		}
		key = append(key, word)
	}
	return key, nil
}

func parseKeyWord(piece string) (KeyWord, error) {
	name, err := placeholder(piece, "word")
	switch {
	case err != nil:
		return KeyWord{}, err
	case piece == "":
		return KeyWord{}, errors.New("it has an empty word")
	case piece == "*" || piece == "#":
		return KeyWord{}, fmt.Errorf("%s belongs in a binding: give each word a name, as in {region}", piece)
	case name == "":
		return KeyWord{Text: piece}, nil
	case name == keyPlaceholder:
		return KeyWord{}, errors.New("{key} stands for all the words in a topic, so no word can have that name")
	case !wordName.MatchString(name):
		return KeyWord{}, fmt.Errorf("%q is no name for a word, which takes ASCII letters, digits, _ and -, and starts with a letter", name)
	default:
		return KeyWord{Name: name}, nil
	}
}

func parseTopic(text string) (levels []TopicLevel, err error) {
	shortest := ""
	for _, piece := range splitOutsideBraces(text, '/') {
		level, err := parseLevel(piece)
		switch {
		case err != nil:
			return nil, err
		case len(levels) > 0 && levels[len(levels)-1].Kind == KeyLevels:
			return nil, errors.New("{key} must come last, since it has any number of levels: name the words in key to arrange them")
		case level.Kind != FixedLevel && slices.Contains(levels, level):
			return nil, fmt.Errorf("it has %s twice", piece)
		case level.Kind == FixedLevel:
			shortest += "/" + piece
		default:
			shortest += "/a"
		}
		if !topicside.Fits(shortest[1:]) {
			return nil, fmt.Errorf("its topics would be over Solace's %d bytes or %d levels", topicside.MaxTopicBytes, topicside.MaxTopicLevels)
		}
		levels = append(levels, level)
	}
	if strings.ContainsAny(text[:1], reservedStarts) {
		return nil, fmt.Errorf("Solace reserves the topics that start with %s", text[:1]) //nolint:staticcheck // a proper name
	}
	if levels[0].Kind == KeyLevels {
		return nil, errors.New("{key} needs a level before it, or the empty key would have no topic")
	}
	return levels, nil
}

func parseLevel(piece string) (TopicLevel, error) {
	name, err := placeholder(piece, "level")
	header, isHeader := strings.CutPrefix(name, headerPrefix)
	switch {
	case err != nil:
		return TopicLevel{}, err
	case name == "":
		return TopicLevel{FixedLevel, piece}, checkFixedLevel(piece)
	case name == keyPlaceholder:
		return TopicLevel{Kind: KeyLevels}, nil
	case isHeader:
		return TopicLevel{HeaderLevel, header}, checkLevelHeader(header)
	default:
		return TopicLevel{WordLevel, name}, nil
	}
}

func checkFixedLevel(level string) error {
	switch {
	case level == "":
		return errors.New("it has an empty level, to which no client can subscribe")
	case strings.ContainsAny(level, "*>"):
		return fmt.Errorf("level %q has * or >, which belong in subscriptions", level)
	case !utf8.ValidString(level) || strings.ContainsFunc(level, unicode.IsControl):
		return fmt.Errorf("level %q is not printable text", level)
	default:
		return nil
	}
}

func checkLevelHeader(name string) error {
	switch {
	case name == "" || len(name) > amqpside.MaxKeyBytes:
		return fmt.Errorf("a header's name has 1 to %d bytes, as in {header.format}", amqpside.MaxKeyBytes)
	case changedByRabbitMQ(name) || strings.HasPrefix(name, "x-topicbridge-"):
		return fmt.Errorf("header %q can change between the publisher and the bridge, so it cannot be a level", name)
	default:
		return nil
	}
}

// checkWords holds the topic to the words that the key names.
func (t Template) checkWords(reversible bool) error {
	for _, level := range t.Levels {
		switch {
		case level.Kind != WordLevel:
		case t.Position(level.Text) < 0:
			return t.unknownWord(level)
		case t.Has(KeyLevels):
			return fmt.Errorf("{key} has all the words, so %s would stand twice", level)
		}
	}
	if dropped := t.DroppedWords(); reversible && len(dropped) > 0 {
		return fmt.Errorf("it drops {%s}, so the return path could not restore the routing key: add that level, or remove return", dropped[0])
	}
	return nil
}

func (t Template) unknownWord(level TopicLevel) error {
	var names []string
	for _, w := range t.Key {
		if w.Name != "" {
			names = append(names, "{"+w.Name+"}")
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("%s names no word: name the words in key, or write {header.%s} for a header", level, level.Text)
	}
	return fmt.Errorf("%s is none of the key's words, which are %s", level, strings.Join(names, ", "))
}

// CheckTopicTemplate tells what is wrong with a TopicTemplate, whatever the KeyTemplate beside it.
func CheckTopicTemplate(text string) error {
	if _, err := parseTopic(text); err != nil {
		return &TemplateError{"topic", err}
	}
	return nil
}
