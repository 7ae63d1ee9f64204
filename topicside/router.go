package topicside

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/selector"
)

// Endpoint is a queue or a topic endpoint, with what attracts messages to it.
type Endpoint struct {
	Subscriptions []string
	// Selector filters what they attract, on ingress or at the consumer.
	Selector string
}

// Router matches topics against the subscriptions of many endpoints. It is safe
// for concurrent use.
type Router struct {
	endpoints []Endpoint
	selectors map[int32]selector.Expr // by endpoint
	trie      trie
}

// NewRouter indexes the endpoints, which must not change afterwards.
func NewRouter(endpoints []Endpoint) (*Router, error) {
	r := &Router{endpoints: endpoints, trie: newTrie(), selectors: map[int32]selector.Expr{}}
	for i, endpoint := range endpoints {
		if endpoint.Selector != "" {
			var err error
			if r.selectors[int32(i)], err = ParseSelector(endpoint.Selector); err != nil {
				return nil, fmt.Errorf("selector %q: %w", endpoint.Selector, err)
			}
		}
		for j, text := range endpoint.Subscriptions {
			s := ParseSubscription(text)
			r.trie.add(s, entry{endpoint: int32(i), subscription: int32(j), exception: s.Exception})
		}
	}
	return r, nil
}

// Route appends the endpoints that get a message on the topic to dst, as
// ascending indexes. Only selectors call properties.
func (r *Router) Route(dst []int, topic string, properties selector.Lookup) []int {
	var buffer [8]entry
	entries := r.match(buffer[:0], topic)
	for i, e := range entries {
		if !decides(entries, i) || e.exception {
			continue
		}
		if s := r.selectors[e.endpoint]; s == nil || selector.Eval(s, properties) == selector.True {
			dst = append(dst, int(e.endpoint))
		}
	}
	return dst
}

// Explain returns, by endpoint, the subscription that decides about the topic:
// an exception if one matches, or else the first that does.
func (r *Router) Explain(topic string) map[int]string {
	deciding := map[int]string{}
	entries := r.match(nil, topic)
	for i, e := range entries {
		if decides(entries, i) {
			deciding[int(e.endpoint)] = r.endpoints[e.endpoint].Subscriptions[e.subscription]
		}
	}
	return deciding
}

func decides(entries []entry, i int) bool {
	return i == 0 || entries[i-1].endpoint != entries[i].endpoint
}

// match returns the matching subscriptions by endpoint, exceptions first.
func (r *Router) match(found []entry, topic string) []entry {
	found = r.trie.match(found, topic)
	slices.SortFunc(found, func(a, b entry) int {
		switch {
		case a.endpoint != b.endpoint:
			return int(a.endpoint - b.endpoint)
		case a.exception == b.exception:
			return int(a.subscription - b.subscription)
		case a.exception:
			return -1
		default:
			return 1
		}
	})
	return found
}
