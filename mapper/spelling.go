package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// speller writes the patterns of an exchange's view as subscriptions.
type speller struct {
	exchange *ExchangePlan
	view     *view
}

// spell returns the subscriptions of a pattern: one, unless it asks that headers
// be present. It reports false if that would take more than limit.
func (s speller) spell(p pattern, limit int) ([]string, bool) {
	places := s.view.presenceOnly(p)
	if len(places) == 0 {
		return []string{s.subscription(p)}, true
	}
	patterns := []pattern{p}
	for _, place := range places {
		if len(patterns)*len(presentPrefixes) > limit {
			return nil, false
		}
		var prefixes []string
		for _, c := range presentPrefixes {
			prefixes = append(prefixes, string(c)+oneWord)
		}
		patterns = withHeader(patterns, place, prefixes)
	}
	texts := make([]string, len(patterns))
	for i, p := range patterns {
		texts[i] = s.subscription(p)
	}
	return texts, true
}

func (s speller) subscription(p pattern) string {
	x, words := s.exchange, p[len(s.view.anyHeaders):]
	if !x.Templated() {
		if len(words) == 0 {
			return x.Topic
		}
		return x.Topic + "/" + strings.Join(words, "/")
	}
	return x.Layout.fill(words, func(name string) string { return s.headerLevel(p, name) })
}

func (s speller) headerLevel(p pattern, name string) string {
	place, _ := s.view.place(name)
	if p[place] == absent {
		return AbsentHeader
	}
	return p[place+1]
}

// subscribe adds one exchange's share of a queue's subscriptions. Leaving a
// pattern out is safe, since the bridge then sends its messages by name, but
// the exceptions go in whole or the share stays out.
func (q *QueuePlan) subscribe(s speller, part share) {
	if q.Mode == Drain || len(part.patterns) == 0 {
		return
	}
	wantsOneTopic := q.SelectorBy == ByEndpoint || q.borrowsSubscriptions() && q.Options.SelectorBy == ByEndpoint && !s.exchange.Keyed
	if wantsOneTopic && s.view.plain {
		part.patterns = []pattern{{}}
	}
	room := cmp.Or(q.Options.MaxSubscriptions, DefaultMaxSubscriptions) - len(q.Subscriptions)
	added, whole := s.exceptions(part.exceptions, room)
	if !whole {
		q.Capped = true
		return
	}
	exceptions := len(added)
	added = slices.Grow(added, len(part.patterns))
	for _, p := range part.patterns {
		texts, ok := s.spell(p, room-len(added))
		q.Capped = q.Capped || !ok
		for _, text := range texts {
			if topicside.Fits(text) && len(added) < room {
				added = append(added, text)
			} else {
				q.Capped = true
			}
		}
	}
	if len(added) > exceptions {
		q.Subscriptions = append(q.Subscriptions, added...)
	}
}

// exceptions spells them all, or reports false.
func (s speller) exceptions(patterns []pattern, room int) (exceptions []string, whole bool) {
	for _, p := range patterns {
		texts, ok := s.spell(p, room-len(exceptions))
		if !ok {
			return nil, false
		}
		for _, text := range texts {
			switch {
			case topicside.Fits("!" + text):
				exceptions = append(exceptions, "!"+text)
			case topicside.Fits(shortestMatch(text)): // otherwise it matches no legal topic
				return nil, false
			}
		}
	}
	return exceptions, true
}

// shortestMatch returns a text as long as the shortest topic that a subscription matches.
func shortestMatch(subscription string) string {
	levels := strings.Split(subscription, "/")
	for i, level := range levels {
		if level != oneWord {
			levels[i] = strings.TrimSuffix(level, oneWord)
		}
	}
	return strings.Join(levels, "/")
}

// withoutRepeats keeps the first of each subscription.
func withoutRepeats(subscriptions []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(subscriptions, func(s string) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

func rank(subscription string) int {
	if strings.HasPrefix(subscription, "!") {
		return 0
	}
	return 1
}
