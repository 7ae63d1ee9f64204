package solace

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// acl is what an ACL profile says of publishing, or of subscribing.
type acl struct {
	// allows is the default. The exceptions have the opposite.
	allows     bool
	exceptions []topicside.Subscription
	matcher    *topicside.Router
}

func newACL(allows bool, exceptions []string) acl {
	// Here a "!" is a literal, and it starts none of the bridge's topics.
	exceptions = slices.DeleteFunc(exceptions, func(text string) bool { return strings.HasPrefix(text, "!") })
	a := acl{allows: allows}
	a.matcher, _ = topicside.NewRouter([]topicside.Endpoint{{Subscriptions: exceptions}}) // only a selector can fail
	for _, text := range exceptions {
		a.exceptions = append(a.exceptions, topicside.ParseSubscription(text))
	}
	return a
}

// inSMF restates an exception with Solace's wildcards.
func inSMF(syntax, filter string) []string {
	if syntax != "mqtt" {
		return []string{filter}
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if level == "+" {
			levels[i] = "*"
		}
	}
	if last := len(levels) - 1; levels[last] == "#" { // it matches its parent too
		return []string{strings.Join(append(slices.Clone(levels[:last]), ">"), "/"), strings.Join(levels[:last], "/")}
	}
	return []string{strings.Join(levels, "/")}
}

// denied returns a topic of the pattern that the rules deny, or "" if there is none.
func (a acl) denied(pattern string) string {
	for _, topic := range a.suspects(topicside.ParseSubscription(pattern)) {
		excepted := len(a.matcher.Route(nil, topic, nil)) > 0
		if excepted == a.allows {
			return topic
		}
	}
	return ""
}

// anyText stands for text that no exception names.
const anyText = "…"

// suspects returns topics of the pattern among which one is denied, if any is. Where
// exceptions deny, that is one shared with each. Where they allow, it is the most
// general one of each length, up to a length that no exception tells from the next.
func (a acl) suspects(pattern topicside.Subscription) (topics []string) {
	longest := len(pattern.Levels)
	for _, exception := range a.exceptions {
		longest = max(longest, len(exception.Levels))
	}
	shortest := len(pattern.Levels)
	if pattern.Open {
		shortest, longest = shortest+1, longest+1
	} else {
		longest = shortest
	}
	others := a.exceptions
	if !a.allows {
		others = []topicside.Subscription{{}}
	}
	for _, other := range others {
		for length := shortest; length <= longest; length++ {
			topics = append(topics, topicOf(pattern, other, length))
		}
	}
	return topics
}

// topicOf makes a topic of the pattern. It fills in the wildcards to suit other, where it can.
func topicOf(pattern, other topicside.Subscription, length int) string {
	levels := make([]string, length)
	for i := range levels {
		level := topicside.Level{Prefix: true}
		if i < len(pattern.Levels) {
			level = pattern.Levels[i]
		}
		if level.Prefix && i < len(other.Levels) && strings.HasPrefix(other.Levels[i].Text, level.Text) {
			level = other.Levels[i]
		}
		levels[i] = level.Text
		if level.Prefix {
			levels[i] += anyText
		}
	}
	return strings.Join(levels, "/")
}
