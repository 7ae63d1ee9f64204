package topicside

import "strings"

// Subscription is a parsed queue subscription.
type Subscription struct {
	// Exception marks a "!" subscription, which keeps its matches off the queue.
	Exception bool
	Levels    []Level
	// Open marks a final ">", which matches one or more further levels.
	Open bool
}

// Level matches one level of a topic: Text itself or, with Prefix set, any
// level that starts with Text. So "*" is the empty prefix.
type Level struct {
	Text   string
	Prefix bool
}

// ParseSubscription reads a subscription as the broker does: whatever is not a
// wildcard is a literal.
func ParseSubscription(text string) Subscription {
	var s Subscription
	text, s.Exception = strings.CutPrefix(text, "!")
	s.Open = text == ">" || strings.HasSuffix(text, "/>")
	depth := 1 + strings.Count(text, "/")
	if s.Open {
		depth--
	}
	s.Levels = make([]Level, depth)
	for i := range s.Levels {
		var level string
		level, text, _ = strings.Cut(text, "/")
		s.Levels[i].Text, s.Levels[i].Prefix = strings.CutSuffix(level, "*")
	}
	return s
}

// CheckSubscription tells why a subscription is not one that every Solace
// client accepts.
func CheckSubscription(text string) error {
	if !Fits(text) {
		return checkLevels(text)
	}
	return checkLevels(strings.TrimPrefix(text, "!"))
}
