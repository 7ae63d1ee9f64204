package amqpside

import (
	"errors"
	"fmt"
	"slices"
)

// The reasons for which RabbitMQ closes a publisher's channel.
var (
	ErrNoExchange       = errors.New("no such exchange")
	ErrInternalExchange = errors.New("clients cannot publish to an internal exchange")
	ErrBadCC            = errors.New("the CC and BCC headers must be arrays")
)

// MaxKeyBytes is the longest routing key that AMQP 0-9-1 can carry.
const MaxKeyBytes = 255

// Router routes messages as RabbitMQ does. It is safe for concurrent use.
type Router struct {
	vhost     *Vhost
	policies  *Resolver
	exchanges map[string]*exchangeNode
	queues    map[string]int
	nodes     []exchangeNode // by index in vhost.Exchanges
	trie      keyTrie
	edges     []edge // by index in vhost.Bindings
	// deadLettering holds where each queue sends its dead letters.
	deadLettering map[string]address
}

type address struct {
	exchange, key string
	replacesKey   bool
}

type exchangeNode struct {
	*Exchange
	index     int32
	alternate *exchangeNode
	entry     bool
	kind      ExchangeType
	// The bindings are in one of these, by kind.
	keys    int32 // a root in the router's trie
	fanout  []int32
	headers *headersIndex
}

// edge is where a binding leads: an index in the vhost's Exchanges or Queues.
type edge struct {
	toExchange bool
	index      int32
}

// NewRouter indexes v, which must not change afterwards. Bindings with a
// missing end are left out, since no broker could hold them.
func NewRouter(v *Vhost) (*Router, error) {
	resolver, err := NewResolver(v)
	if err != nil {
		return nil, err
	}
	r := &Router{
		vhost:         v,
		policies:      resolver,
		exchanges:     make(map[string]*exchangeNode, len(v.Exchanges)),
		queues:        make(map[string]int, len(v.Queues)),
		nodes:         make([]exchangeNode, len(v.Exchanges)),
		edges:         make([]edge, len(v.Bindings)),
		deadLettering: map[string]address{},
	}
	r.trie.reserve(len(v.Bindings))
	for i := range v.Exchanges {
		r.addExchange(i)
	}
	for _, x := range r.exchanges {
		x.alternate = r.exchanges[resolver.Alternate(*x.Exchange)]
	}
	for i, q := range v.Queues {
		r.queues[q.Name] = i
		r.noteDeadLettering(q.Name, resolver.Settings(q))
	}
	for i, b := range v.Bindings {
		if r.Connects(b) {
			r.bind(b, int32(i))
		}
	}
	return r, nil
}

func (r *Router) addExchange(index int) {
	x := &r.nodes[index]
	x.Exchange, x.index = &r.vhost.Exchanges[index], int32(index)
	x.entry = !x.Internal || x.IsBrokers()
	switch x.kind = x.RoutesAs(); x.kind {
	case Direct, Topic:
		x.keys = r.trie.newNode()
	case Headers:
		x.headers = newHeadersIndex(r.vhost)
	default:
	}
	r.exchanges[x.Name] = x
}

func (r *Router) noteDeadLettering(queue string, settings Settings) {
	exchange, deadLetters := settings.Text("dead-letter-exchange")
	if x := r.exchanges[exchange]; x != nil {
		x.entry = true
	}
	if key, replacesKey := settings.Text("dead-letter-routing-key"); deadLetters {
		r.deadLettering[queue] = address{exchange, key, replacesKey}
	}
}

func (r *Router) bind(b Binding, id int32) {
	if b.ToExchange {
		r.edges[id] = edge{true, r.exchanges[b.Destination].index}
	} else {
		r.edges[id] = edge{false, int32(r.queues[b.Destination])}
	}
	switch x := r.exchanges[b.Source]; x.kind {
	case Fanout:
		x.fanout = append(x.fanout, id)
	case Direct:
		r.trie.addDirect(x.keys, b.RoutingKey, id)
	case Topic:
		r.trie.addTopic(x.keys, b.RoutingKey, id)
	case Headers:
		x.headers.add(b, id)
	default:
	}
}

// Policies returns the resolver of the vhost's policies.
func (r *Router) Policies() *Resolver { return r.policies }

// QueueBindings lists the bindings that lead to each queue, by its name.
func (r *Router) QueueBindings() map[string][]Binding {
	byQueue := map[string][]Binding{}
	for _, b := range r.vhost.Bindings {
		if !b.ToExchange && r.Connects(b) {
			byQueue[b.Destination] = append(byQueue[b.Destination], b)
		}
	}
	return byQueue
}

// Connects reports whether both ends of b exist.
func (r *Router) Connects(b Binding) bool {
	_, found := r.queues[b.Destination]
	if b.ToExchange {
		found = r.exchanges[b.Destination] != nil
	}
	return found && r.exchanges[b.Source] != nil
}

// Alternate names the alternate exchange in effect for an exchange, or returns "".
func (r *Router) Alternate(exchange string) string {
	if x := r.exchanges[exchange]; x != nil && x.alternate != nil {
		return x.alternate.Name
	}
	return ""
}

// IsEntry reports whether a message can start at the exchange: published by a
// client, dead-lettered, or sent by the broker itself.
func (r *Router) IsEntry(exchange string) bool {
	x := r.exchanges[exchange]
	return x != nil && x.entry
}

// CheckPublish returns the reason why RabbitMQ would refuse m from a client.
func (r *Router) CheckPublish(m *Message) error {
	if x := r.exchanges[m.Exchange]; x == nil && m.Exchange != "" {
		return fmt.Errorf("%w: %q", ErrNoExchange, m.Exchange)
	} else if x != nil && x.Internal {
		return fmt.Errorf("%w: %q", ErrInternalExchange, m.Exchange)
	}
	if len(m.RoutingKey) > MaxKeyBytes {
		return fmt.Errorf("a routing key has at most %d bytes", MaxKeyBytes)
	}
	for _, name := range []string{"CC", "BCC"} {
		if value, set := m.Headers[name]; set {
			if _, isArray := value.([]any); !isArray {
				return ErrBadCC
			}
		}
	}
	return nil
}

// Route appends the queues that get m to dst, as ascending indexes into the
// vhost's Queues. An exchange that is not Modelled routes nowhere.
func (r *Router) Route(dst []int, m *Message) []int {
	queues := r.walk(dst[len(dst):], m, nil)
	slices.Sort(queues)
	return append(dst, slices.Compact(queues)...)
}

// walk visits each exchange once, nearest first, and reports every step taken
// to trace, if there is one.
func (r *Router) walk(queues []int, m *Message, trace func(Hop)) []int {
	var keyBuffer [4]string
	keys := r.routingKeys(keyBuffer[:0], m)
	if m.Exchange == "" {
		for _, key := range keys {
			if q, ok := r.queues[key]; ok {
				queues = append(queues, q)
			}
		}
		return queues
	}

	var visitBuffer [8]*exchangeNode
	var matchBuffer [16]int32
	var seen map[*exchangeNode]bool
	visits := visitBuffer[:0]
	if first := r.exchanges[m.Exchange]; first != nil {
		visits = append(visits, first)
	}
	for i := 0; i < len(visits); i++ {
		x := visits[i]
		matched := r.match(matchBuffer[:0], x, keys, m.Headers)
		if len(matched) == 0 && x.alternate != nil && x.Modelled() {
			visits, seen = visit(visits, seen, x.alternate)
			if trace != nil {
				trace(Hop{Binding: Binding{Source: x.Name, Destination: x.alternate.Name, ToExchange: true}, Alternate: true})
			}
		}
		if trace != nil {
			slices.Sort(matched)
		}
		for _, id := range matched {
			if e := r.edges[id]; e.toExchange {
				visits, seen = visit(visits, seen, &r.nodes[e.index])
			} else {
				queues = append(queues, int(e.index))
			}
			if trace != nil {
				trace(Hop{Binding: r.vhost.Bindings[id]})
			}
		}
	}
	return queues
}

// visit adds x unless it is there. Most walks are short enough to need no map.
func visit(visits []*exchangeNode, seen map[*exchangeNode]bool, x *exchangeNode) ([]*exchangeNode, map[*exchangeNode]bool) {
	const short = 16
	if seen[x] || slices.Contains(visits[:min(short, len(visits))], x) {
		return visits, seen
	}
	if len(visits) >= short {
		if seen == nil {
			seen = map[*exchangeNode]bool{}
		}
		seen[x] = true
	}
	return append(visits, x), seen
}

func (r *Router) match(found []int32, x *exchangeNode, keys []string, headers Table) []int32 {
	switch x.kind {
	case Headers:
		return x.headers.match(found, headers)
	case Topic:
		for _, key := range keys {
			found = r.trie.matchTopic(found, x.keys, key)
		}
	case Direct:
		for _, key := range keys {
			found = r.trie.matchDirect(found, x.keys, key)
		}
	default:
	}
	return append(found, x.fanout...)
}

func (r *Router) routingKeys(keys []string, m *Message) []string {
	keys = append(keys, m.RoutingKey)
	for _, name := range [...]string{"CC", "BCC"} {
		extra, _ := m.Headers[name].([]any)
		for _, item := range extra {
			if key, ok := item.(string); ok && (name != "CC" || !r.isStale(key, m)) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// isStale recognises a CC key that no longer routes a dead letter, because this
// queue or an earlier one replaced its keys. RabbitMQ 4 leaves the header on.
func (r *Router) isStale(key string, m *Message) bool {
	death, died := m.LastDeath()
	to, deadLetters := r.deadLettering[death.Queue]
	if !died || !deadLetters || to.exchange != m.Exchange {
		return false
	}
	if to.replacesKey {
		return to.key == m.RoutingKey
	}
	return death.RoutingKeys[0] == m.RoutingKey && !slices.Contains(death.RoutingKeys, key)
}
