package mapper

import (
	"slices"
	"strings"
)

// KeySet is a set of routing keys.
type KeySet struct {
	// Levels has a subscription's level for each word: the word escaped, the start
	// of one before "*", or, last, ">" for one or more words.
	Levels []string
	// Open is set if any number of words may follow.
	Open bool
}

// Topics returns subscriptions that match the topics which the keys have at an exchange.
// They are exact unless a topic leaves out a word that tells these keys from others.
func (k KeySet) Topics(x *ExchangePlan) (topics []string, exact bool) {
	if !x.HasTopics() {
		return nil, true
	}
	words, exact := k.Levels, true
	if !x.Keyed && x.Layout.Key == nil {
		exact = len(k.Levels) == 0 && k.Open
	} else if !x.Keyed {
		words = k.promised(x.Layout.Key)
		if words == nil {
			return nil, true
		}
		matters := func(name string) bool { return words[x.Layout.Position(name)] != oneWord }
		exact = !slices.ContainsFunc(x.Layout.DroppedWords(), matters)
	}

	topic := x.Layout.fill(words, func(string) string { return oneWord })
	if x.Keyed && k.Open {
		return []string{topic, topic + "/" + moreWords}, exact
	}
	return []string{topic}, exact
}

// promised returns a level for each word of a promised key, or nil if none of the keys keeps the promise.
func (k KeySet) promised(key []KeyWord) []string {
	levels, open := slices.Clone(k.Levels), k.Open
	if last := len(levels) - 1; last >= 0 && levels[last] == moreWords {
		levels[last], open = oneWord, true
	}
	for open && len(levels) < len(key) {
		levels = append(levels, oneWord)
	}
	if !slices.EqualFunc(key, levels, admitsWord) {
		return nil
	}
	return levels
}

func admitsWord(word KeyWord, level string) bool {
	fixed := EncodeLevel(word.Text)
	start, isPrefix := strings.CutSuffix(level, oneWord)
	return word.Name != "" || fixed == level || isPrefix && strings.HasPrefix(fixed, start)
}

// fill writes the template as a subscription, given a level for each word of the key and for each header.
func (t Template) fill(words []string, header func(name string) string) string {
	levels := make([]string, 0, 16)
	for _, level := range t.Levels {
		switch level.Kind {
		case FixedLevel:
			levels = append(levels, level.Text)
		case WordLevel:
			levels = append(levels, words[t.Position(level.Text)])
		case HeaderLevel:
			levels = append(levels, header(level.Text))
		case KeyLevels:
			levels = append(levels, words...)
		}
	}
	return escapeStart(strings.Join(levels, "/"))
}
