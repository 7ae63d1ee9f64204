package prover

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// headerLevels is a header as the subscriptions see it that test its level.
type headerLevels struct {
	// tests holds the condition of each, which is never until it is worked out.
	tests map[topicside.Level]condition
	// numbers lists, by level, the samples that have it. Absent is among them.
	numbers map[string][]int
}

// typedStart starts the level of a value that is not a string.
const typedStart = "="

func (s *headerSpace) noteLevel(test levelTest) {
	if test.Level == anyLevel.Level {
		return
	}
	h := s.header(test.header)
	if h.levels == nil {
		h.levels = &headerLevels{tests: map[topicside.Level]condition{}}
	}
	if _, noted := h.levels.tests[test.Level]; noted {
		return
	}
	h.levels.tests[test.Level] = never
	h.addByLevel(test.Text)
	if splitsType(test.Level) {
		for _, ending := range []string{"0", "1", ".5", "5.5"} {
			h.addByLevel(test.Text + ending)
		}
	}
}

func (h *header) addByLevel(level string) {
	if value, ok := mapper.DecodeHeader(level); ok {
		h.add(relatives(value)...)
	}
}

// splitsType reports whether a test is of how a number or the like starts, as "=1*" is.
// The samples may lack a class of the values that it tells apart.
func splitsType(test topicside.Level) bool {
	return test.Prefix && test.Text != typedStart && strings.HasPrefix(test.Text, typedStart)
}

// addPrefixClasses adds the values that equal no literal and that the prefixes tell apart.
// What counts of a string is the longest prefix that its level has.
func (h *header) addPrefixClasses() {
	var prefixes []string
	for test := range h.levels.tests {
		if test.Prefix && !strings.HasPrefix(test.Text, typedStart) {
			prefixes = append(prefixes, test.Text)
		}
	}
	slices.Sort(prefixes)
	h.addUnderPrefix("")
	for _, prefix := range prefixes {
		h.addUnderPrefix(prefix)
	}
	// The empty string is the only one whose level cannot go on. An array is
	// typed as a level, and yet a string to a selector.
	h.add("", []any{h.unusedText()})
}

// addUnderPrefix adds a new string whose level has the prefix and no longer one, if there is any.
func (h *header) addUnderPrefix(prefix string) {
	stems := finishEscape(prefix)
	if prefix == "" {
		stems = append(strings.Split(alphanumerics, ""), finishEscape("%")...)
	}
	for _, stem := range stems {
		if h.levels.hasLongerPrefix(stem, prefix) {
			continue
		}
		for r := 'a'; ; r = nextLetter(r) {
			level := stem + string(r)
			value, ok := mapper.DecodeHeader(level)
			if !ok {
				break
			}
			if !h.has(value) && !h.levels.hasLongerPrefix(level, prefix) {
				h.add(value)
				return
			}
		}
	}
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// hasLongerPrefix reports whether the level passes a test for more of it than the prefix.
func (l *headerLevels) hasLongerPrefix(level, prefix string) bool {
	for end := len(prefix) + 1; end <= len(level); end++ {
		if _, tested := l.tests[topicside.Level{Text: level[:end], Prefix: true}]; tested {
			return true
		}
	}
	return false
}

func (l *headerLevels) index(samples []any) {
	l.numbers = map[string][]int{mapper.AbsentHeader: {0}}
	for i, value := range samples {
		level := mapper.EncodeHeader(value)
		l.numbers[level] = append(l.numbers[level], i+1)
	}
}

// passingLevel is the condition under which a header's level passes a test that was noted.
func (s *headerSpace) passingLevel(test levelTest) condition {
	if test.Level == anyLevel.Level {
		return always
	}
	h := s.named[test.header]
	if known := h.levels.tests[test.Level]; known != never {
		return known
	}
	numbers := h.levels.numbers[test.Text]
	if test.Prefix {
		s.budget.spend(len(h.levels.numbers) / 4)
		numbers = nil
		for level, ofLevel := range h.levels.numbers {
			if passes(level, test.Level) {
				numbers = append(numbers, ofLevel...)
			}
		}
		slices.Sort(numbers)
	}
	if slices.Contains(numbers, len(h.samples)) { // it stands for the numbers past it too
		for n := len(h.samples) + 1; n < 1<<h.width; n++ {
			numbers = append(numbers, n)
		}
	}
	h.levels.tests[test.Level] = s.among(h.firstBit, h.width, numbers)
	return h.levels.tests[test.Level]
}
