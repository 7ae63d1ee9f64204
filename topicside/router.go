package topicside

import (
	"fmt"
	"slices"
	"strings"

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
	selectors []selector.Expr // by endpoint; nil for none
	root      node
}

// node is a node in the trie of subscriptions.
type node struct {
	levels   map[string]*node
	star     *node
	prefixes map[string]*node // "abc*"
	here     []entry          // subscriptions that end at this node
	below    []entry          // subscriptions that go on with ">"
}

type entry struct {
	endpoint     int32
	subscription int32
	exception    bool
}

// NewRouter indexes the endpoints, which must not change afterwards.
func NewRouter(endpoints []Endpoint) (*Router, error) {
	r := &Router{endpoints: endpoints, selectors: make([]selector.Expr, len(endpoints))}
	for i, endpoint := range endpoints {
		if endpoint.Selector != "" {
			var err error
			if r.selectors[i], err = ParseSelector(endpoint.Selector); err != nil {
				return nil, fmt.Errorf("selector %q: %w", endpoint.Selector, err)
			}
		}
		for j, text := range endpoint.Subscriptions {
			s := ParseSubscription(text)
			r.root.add(s, entry{int32(i), int32(j), s.Exception})
		}
	}
	return r, nil
}

func (n *node) add(s Subscription, e entry) {
	for _, level := range s.Levels {
		switch {
		case !level.Prefix:
			n = child(&n.levels, level.Text)
		case level.Text != "":
			n = child(&n.prefixes, level.Text)
		default:
			if n.star == nil {
				n.star = new(node)
			}
			n = n.star
		}
	}
	if s.Open {
		n.below = append(n.below, e)
	} else {
		n.here = append(n.here, e)
	}
}

func child(children *map[string]*node, text string) *node {
	if *children == nil {
		*children = map[string]*node{}
	}
	if (*children)[text] == nil {
		(*children)[text] = new(node)
	}
	return (*children)[text]
}

// Route appends the endpoints that get a message on the topic to dst, as
// ascending indexes. Only selectors call properties.
func (r *Router) Route(dst []int, topic string, properties selector.Lookup) []int {
	var buffer [16]entry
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
	root := r.root
	// Wildcards in the first level pass over the broker's own topics.
	if p2p := strings.HasPrefix(topic, "#P2P/"); p2p || strings.HasPrefix(topic, "$") {
		root.star, root.below = nil, nil
		if p2p {
			root.prefixes = nil
		}
	}
	found = root.match(found, topic)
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

func (n *node) match(found []entry, topic string) []entry {
	var buffers [2][8]*node
	live, next := append(buffers[0][:0], n), buffers[1][:0]
	for more := true; more && len(live) > 0; {
		var level string
		level, topic, more = strings.Cut(topic, "/")
		for _, n := range live {
			found = append(found, n.below...)
			next = appendNode(appendNode(next, n.levels[level]), n.star)
			for end := 1; n.prefixes != nil && end <= len(level); end++ {
				next = appendNode(next, n.prefixes[level[:end]])
			}
		}
		live, next = next, live[:0]
	}
	for _, n := range live {
		found = append(found, n.here...)
	}
	return found
}

func appendNode(nodes []*node, n *node) []*node {
	if n == nil {
		return nodes
	}
	return append(nodes, n)
}
