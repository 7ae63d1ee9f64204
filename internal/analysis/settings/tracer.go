package settings

import (
	"maps"
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/mapper"
)

// letter is a set of routing keys that dead letters may have.
type letter struct {
	keys keys.Set
	text string // the key, or the binding key that it comes from
}

func literalLetter(key string) letter { return letter{keys.Literal(key), key} }

func anyLetter() letter { return letter{keys.Topic("#"), "#"} }

type outlet struct {
	amqpside.Binding
	keys        keys.Set
	conditional bool
}

// tracer follows dead letters through a vhost.
type tracer struct {
	plan     *mapper.VhostPlan
	settings map[string]amqpside.Settings // of the queues that dead-letter
	arriving map[string][]letter          // by queue
	// Most outlets have a literal key, and are indexed by it.
	literal map[string]map[string][]outlet
	wide    map[string][]outlet
	leads   map[string]bool // by exchange, the answers of leadsToAQueue
}

func newTracer(p *mapper.VhostPlan) *tracer {
	t := &tracer{
		plan: p, settings: map[string]amqpside.Settings{}, arriving: map[string][]letter{},
		literal: map[string]map[string][]outlet{}, wide: map[string][]outlet{}, leads: map[string]bool{},
	}
	for _, q := range p.Source.Queues[:len(p.Queues)] {
		settings := p.Router.Policies().Settings(q)
		if _, ok := settings.Text("dead-letter-exchange"); ok {
			t.settings[q.Name] = settings
		}
	}
	for _, b := range p.Source.Bindings {
		if len(t.settings) > 0 && p.Router.Connects(b) {
			t.add(b)
		}
	}
	return t
}

func (t *tracer) add(b amqpside.Binding) {
	x, _ := t.plan.Source.Exchange(b.Source)
	o := outlet{Binding: b, keys: keys.Of(b, x.RoutesAs()), conditional: !x.Modelled()}
	if x.RoutesAs() == amqpside.Headers {
		match := b.HeadersMatch()
		o.conditional = len(match.Conditions) > 0
		if match.Any && !o.conditional {
			return
		}
	}
	if !b.ToExchange {
		t.arriving[b.Destination] = append(t.arriving[b.Destination], letter{o.keys, b.RoutingKey})
	}
	if !o.keys.IsLiteral() {
		t.wide[b.Source] = append(t.wide[b.Source], o)
		return
	}
	if t.literal[b.Source] == nil {
		t.literal[b.Source] = map[string][]outlet{}
	}
	t.literal[b.Source][b.RoutingKey] = append(t.literal[b.Source][b.RoutingKey], o)
}

// exchangeOf returns the dead-letter exchange of a queue that has one.
func (t *tracer) exchangeOf(queue string) string {
	exchange, _ := t.settings[queue].Text("dead-letter-exchange")
	return exchange
}

// expires reports whether a queue that dead-letters has a TTL.
func (t *tracer) expires(queue string) bool {
	millis, given := t.settings[queue].Number("message-ttl")
	return given && millis >= 0
}

// lettersOf returns the keys with which messages come to a queue.
func (t *tracer) lettersOf(queue string) []letter {
	if len(t.arriving[queue]) == 0 {
		return []letter{literalLetter(queue)} // by the default exchange
	}
	return t.arriving[queue]
}

// leadsToAQueue reports whether any key takes a message from the exchange to a queue.
func (t *tracer) leadsToAQueue(exchange string) bool {
	if exchange == "" {
		return true // a key may name any queue
	}
	if _, known := t.leads[exchange]; !known {
		found := destinations{queues: map[string]bool{}, enough: 1}
		t.follow(exchange, anyLetter(), false, map[visit]bool{}, found)
		t.leads[exchange] = len(found.queues) > 0
	}
	return t.leads[exchange]
}

// destinations gathers the queues that dead letters may get to. The search may end once it has enough.
type destinations struct {
	queues map[string]bool
	enough int
}

// How many queues are enough.
const (
	several    = 2
	everyQueue = math.MaxInt
)

// deadLetter sends letters on from a queue. It returns the keys they then have,
// the queues that any may reach, and whether each surely reaches one.
func (t *tracer) deadLetter(queue string, letters []letter, enough int) (sent []letter, reached []string, sure bool) {
	exchange := t.exchangeOf(queue)
	if key, replaced := t.settings[queue].Text("dead-letter-routing-key"); replaced {
		letters = []letter{literalLetter(key)}
	}
	found := destinations{queues: map[string]bool{}, enough: enough}
	sure = true
	for _, l := range letters {
		switch {
		case exchange != "":
			sure = t.follow(exchange, l, true, map[visit]bool{}, found) && sure
		case !l.keys.IsLiteral():
			sure = false
			found.queues[queue] = true // whatever queue the key happens to name
		case t.plan.Queue(l.text) != nil:
			found.queues[l.text] = true
		default:
			sure = false
		}
	}
	return letters, slices.Sorted(maps.Keys(found.queues)), sure
}

type visit struct {
	exchange string
	sure     bool
}

// follow adds the queues that the letter may reach to found, and reports whether
// all its keys surely reach one.
func (t *tracer) follow(exchange string, l letter, sure bool, seen map[visit]bool, found destinations) (arrives bool) {
	if seen[visit{exchange, sure}] || len(found.queues) >= found.enough {
		return false
	}
	seen[visit{exchange, sure}] = true
	outlets := slices.Concat(t.wide[exchange], t.literal[exchange][l.text])
	if !l.keys.IsLiteral() {
		for _, key := range slices.Sorted(maps.Keys(t.literal[exchange])) {
			outlets = append(outlets, t.literal[exchange][key]...)
		}
	}
	someMatch, allMatch := false, false
	for _, o := range outlets {
		if !o.keys.Overlaps(l.keys) {
			continue
		}
		all := !o.conditional && o.keys.Covers(l.keys)
		someMatch, allMatch = true, allMatch || all
		if o.ToExchange {
			arrives = t.follow(o.Destination, l, sure && all, seen, found) || arrives
		} else if t.plan.Queue(o.Destination) != nil {
			found.queues[o.Destination], arrives = true, arrives || sure && all
		}
	}
	if alternate := t.plan.Router.Alternate(exchange); alternate != "" && !allMatch {
		arrives = t.follow(alternate, l, sure && !someMatch, seen, found) || arrives
	}
	return arrives
}
