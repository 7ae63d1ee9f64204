package oracles

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server/gsl"

	sandbox "github.com/topicbridge/topicbridge/internal/sandbox/topic"
	"github.com/topicbridge/topicbridge/topicside"
)

// NATS and Solace agree on "*" and on a final ">". NATS has neither "ab*" nor exceptions, so
// it is given every word that a prefix stands for, and the exceptions as a second list.
// It has no counterpart to the rules for empty levels, "$" and "#P2P", which are left out.

// matcher lists the endpoints that get a topic, in ascending order.
type matcher func(topic string) []int

// estate is some endpoints, and topics to publish that are made of words alone.
type estate struct {
	words     []string
	endpoints []topicside.Endpoint
	topics    []string
}

// subjects translates a subscription into NATS's.
func (e estate) subjects(subscription string) []string {
	var choices [][]string
	for level := range strings.SplitSeq(subscription, "/") {
		words := []string{level}
		if prefix, wild := strings.CutSuffix(level, "*"); wild && prefix != "" {
			words = slices.DeleteFunc(slices.Clone(e.words), func(word string) bool { return !strings.HasPrefix(word, prefix) })
		}
		choices = append(choices, words)
	}
	return product(choices, ".")
}

// product joins one of each of the choices, in every way.
func product(choices [][]string, separator string) []string {
	if len(choices) == 1 {
		return choices[0]
	}
	var all []string
	for _, rest := range product(choices[1:], separator) {
		for _, first := range choices[0] {
			all = append(all, first+separator+rest)
		}
	}
	return all
}

// eachSubscription visits them less the mark of an exception.
func (e estate) eachSubscription(visit func(endpoint int, subscription string, exception bool)) {
	for i, endpoint := range e.endpoints {
		for _, text := range endpoint.Subscriptions {
			subscription, exception := strings.CutPrefix(text, "!")
			visit(i, subscription, exception)
		}
	}
}

func without(subscribed, excepted []int) []int {
	slices.Sort(subscribed)
	return slices.DeleteFunc(slices.Compact(subscribed), func(endpoint int) bool { return slices.Contains(excepted, endpoint) })
}

func (e estate) nats(t *testing.T) matcher {
	lists := map[bool]*gsl.GenericSublist[int]{false: gsl.NewSublist[int](), true: gsl.NewSublist[int]()}
	e.eachSubscription(func(endpoint int, subscription string, exception bool) {
		for _, subject := range e.subjects(subscription) {
			check(t, lists[exception].Insert(subject, endpoint))
		}
	})
	match := func(topic string, exception bool) (found []int) {
		lists[exception].Match(strings.ReplaceAll(topic, "/", "."), func(endpoint int) { found = append(found, endpoint) })
		return found
	}
	return func(topic string) []int { return without(match(topic, false), match(topic, true)) }
}

func (e estate) router(t *testing.T) matcher {
	router, err := topicside.NewRouter(e.endpoints)
	check(t, err)
	return func(topic string) []int { return router.Route(nil, topic, nil) }
}

// explainer goes by the subscription that the router says has decided.
func (e estate) explainer(t *testing.T) matcher {
	router, err := topicside.NewRouter(e.endpoints)
	check(t, err)
	return func(topic string) (found []int) {
		for endpoint, subscription := range router.Explain(topic) {
			if !strings.HasPrefix(subscription, "!") {
				found = append(found, endpoint)
			}
		}
		slices.Sort(found)
		return found
	}
}

// parser takes each subscription by itself, as the prover reads it.
func (e estate) parser(*testing.T) matcher {
	parsed := make([][]topicside.Subscription, len(e.endpoints))
	for i, endpoint := range e.endpoints {
		for _, text := range endpoint.Subscriptions {
			parsed[i] = append(parsed[i], topicside.ParseSubscription(text))
		}
	}
	return func(topic string) []int {
		levels, found := strings.Split(topic, "/"), map[bool][]int{}
		for i, subscriptions := range parsed {
			for _, s := range subscriptions {
				if describes(s, levels) {
					found[s.Exception] = append(found[s.Exception], i)
				}
			}
		}
		return without(found[false], found[true])
	}
}

func describes(s topicside.Subscription, levels []string) bool {
	if len(levels) < len(s.Levels) || s.Open != (len(levels) > len(s.Levels)) {
		return false
	}
	return slices.EqualFunc(s.Levels, levels[:len(s.Levels)], func(want topicside.Level, level string) bool {
		return level == want.Text || want.Prefix && strings.HasPrefix(level, want.Text)
	})
}

func (e estate) sandbox(*testing.T) matcher {
	indexes := map[bool]*sandbox.Index[int]{false: {}, true: {}}
	e.eachSubscription(func(endpoint int, subscription string, exception bool) {
		indexes[exception].Add(subscription, endpoint)
	})
	return func(topic string) []int {
		return without(indexes[false].AppendMatches(nil, topic), indexes[true].AppendMatches(nil, topic))
	}
}

// disagreement describes the first one, or returns "" and how many pairs matched.
func (e estate) disagreement(ours, theirs matcher) (description string, matches int) {
	for _, topic := range e.topics {
		got, want := ours(topic), theirs(topic)
		if !slices.Equal(got, want) {
			odd := slices.Concat(without(slices.Clone(got), want), without(slices.Clone(want), got), got)[0]
			return fmt.Sprintf("topic %s and subscriptions %q: NATS matches: %t", topic, e.endpoints[odd].Subscriptions, slices.Contains(want, odd)), 0
		}
		matches += len(want)
	}
	return "", matches
}

// exhaustive has every subscription of up to four levels and a ">", and every topic of up to five.
func exhaustive() estate {
	e := estate{words: []string{"a", "ab", "b"}, endpoints: []topicside.Endpoint{{Subscriptions: []string{">"}}}}
	levels := append([]string{"*", "a*", "ab*"}, e.words...)
	for depth := 1; depth <= 4; depth++ {
		for _, s := range product(slices.Repeat([][]string{levels}, depth), "/") {
			e.endpoints = append(e.endpoints, topicside.Endpoint{Subscriptions: []string{s}}, topicside.Endpoint{Subscriptions: []string{s + "/>"}})
		}
	}
	for depth := 1; depth <= 5; depth++ {
		e.topics = append(e.topics, product(slices.Repeat([][]string{e.words}, depth), "/")...)
	}
	return e
}

// random has longer topics with odd words, and endpoints with several subscriptions and exceptions.
func random(seed uint64) estate {
	r := rand.New(rand.NewPCG(seed, 0))
	e := estate{words: []string{"a", "A", "ab", "é", "éa", "%2F", "a>", "a*b", "+", "#"}}
	for range 1000 {
		levels := make([]string, 1+r.IntN(12))
		for i := range levels {
			levels[i] = pick(r, e.words)
		}
		e.topics = append(e.topics, strings.Join(levels, "/"))
	}
	for range 250 {
		var endpoint topicside.Endpoint
		near := pick(r, e.topics) // or hardly anything would match
		for range 1 + r.IntN(4) {
			endpoint.Subscriptions = append(endpoint.Subscriptions, pick(r, []string{"", "", "!"})+blur(r, near, e.words))
		}
		e.endpoints = append(e.endpoints, endpoint)
	}
	return e
}

// blur makes a subscription that matches the topic, or nearly does.
func blur(r *rand.Rand, topic string, words []string) string {
	levels := strings.Split(topic, "/")
	for i, level := range levels {
		firstLetter := string([]rune(level)[0])
		levels[i] = pick(r, []string{level, level, level, "*", "*", "*", firstLetter + "*", pick(r, words)})
	}
	if r.IntN(2) == 0 {
		levels = append(levels[:r.IntN(len(levels)+1)], ">")
	}
	return strings.Join(levels, "/")
}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

func TestWildcardsAgreeWithNATS(t *testing.T) {
	t.Parallel()
	estates := []estate{exhaustive(), random(1), random(2), random(3), random(4)}
	for name, build := range map[string]func(estate, *testing.T) matcher{
		"router": estate.router, "explanations": estate.explainer, "parser": estate.parser, "sandbox": estate.sandbox,
	} {
		t.Run(name, func(t *testing.T) {
			pairs, matches := 0, 0
			for _, e := range estates {
				problem, matched := e.disagreement(build(e, t), e.nats(t))
				if problem != "" {
					t.Fatal(problem)
				}
				if matched < len(e.topics) {
					t.Fatalf("only %d pairs matched, which shows too little", matched)
				}
				pairs += len(e.topics) * len(e.endpoints)
				matches += matched
			}
			t.Logf("%d pairs of a topic and an endpoint agree, of which %d match", pairs, matches)
		})
	}
}

func TestNATSExposesAWrongMatcher(t *testing.T) {
	t.Parallel()
	// Each mistake is made by giving our router other subscriptions than NATS has.
	for name, mistake := range map[string]func(subscription string) []string{
		"> matches no level too": func(s string) []string { return []string{s, strings.TrimSuffix(s, "/>")} },
		"> matches one level":    func(s string) []string { return []string{strings.Replace(s, "/>", "/*", 1)} },
		"a prefix is a literal":  func(s string) []string { return []string{strings.ReplaceAll(s, "a*/", "a/")} },
		"case is folded":         func(s string) []string { return []string{s, strings.ReplaceAll(s, "A", "a")} },
		"exceptions subscribe":   func(s string) []string { return []string{strings.TrimPrefix(s, "!")} },
	} {
		right, wrong := random(1), random(1)
		for i, endpoint := range right.endpoints {
			wrong.endpoints[i].Subscriptions = nil
			for _, s := range endpoint.Subscriptions {
				wrong.endpoints[i].Subscriptions = append(wrong.endpoints[i].Subscriptions, mistake(s)...)
			}
		}
		if problem, _ := right.disagreement(wrong.router(t), right.nats(t)); problem == "" {
			t.Errorf("the comparison passes a matcher in which %s", name)
		}
	}
}
