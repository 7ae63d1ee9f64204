package prover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// deadLettering is where a queue sends the messages that it gives up, and when.
type deadLettering struct {
	address
	triggers [len(triggerNames)]string
}

// address is where dead letters go. The zero value is nowhere.
type address struct {
	set         bool
	exchange    string
	replacesKey bool
	key         string
}

func addressIn(settings amqpside.Settings) (a address) {
	a.exchange, a.set = settings.Text("dead-letter-exchange")
	if a.set {
		a.key, a.replacesKey = settings.Text("dead-letter-routing-key")
	}
	return a
}

// triggerNames are the settings by which a queue gives messages up on its own.
var triggerNames = [...]string{"message-ttl", "max-length", "max-length-bytes", "overflow", "delivery-limit"}

func newDeadLettering(vhost *amqpside.Vhost, q amqpside.Queue, settings amqpside.Settings) (d deadLettering) {
	d.address = addressIn(settings)
	if !d.set {
		return d
	}
	defaults := amqpside.Table{"overflow": "drop-head"}
	if q.Type == amqpside.Quorum && !vhost.OlderThan(4, 0) {
		defaults["delivery-limit"] = 20
	}
	for i, name := range triggerNames {
		d.triggers[i] = fmt.Sprint(cmp.Or(settings[name].Value, defaults[name], "none"))
	}
	return d
}

// node is the first place that dead letters come to. By the default exchange, their own keys may lead anywhere.
func (a address) node() node {
	if a.exchange == "" && a.replacesKey {
		return node{queue: a.key}
	}
	return node{exchange: a.exchange}
}

// send gives the dead letter that a message becomes.
func (a address) send(m amqpside.Message) amqpside.Message {
	m.Exchange = a.exchange
	if a.replacesKey {
		m.RoutingKey = a.key
	}
	return m
}

// deadLettersOf is the zero value for a queue that does not exist.
func (v *side) deadLettersOf(queue string) deadLettering {
	if q := v.queues[queue]; q != nil {
		return q.deadLetters
	}
	return deadLettering{}
}

func (c *contrast) noteSender(q *sideQueue) {
	if !q.deadLetters.set {
		return
	}
	to := q.deadLetters.node()
	c.senders[to] = append(c.senders[to], q)
	if q.deadLetters != c.to.deadLettersOf(q.Name) {
		c.alteredSenders[to] = append(c.alteredSenders[to], q)
	}
}

// searchDeadLetters looks for one that reaches the queue on this side, and on the
// other does not, or has another key: that would decide where it is dead-lettered next.
func (in *inquiry) searchDeadLetters() {
	senders := slices.Concat(in.alteredSenders[node{}], in.alteredSenders[node{queue: in.here.queue}])
	for _, x := range in.here.feed.order {
		// Where clients can publish, the search has tried every message already.
		if at := (node{exchange: x.Name}); in.altered[x] && !in.from.accepts(x.Name) {
			senders = append(senders, in.senders[at]...)
		} else {
			senders = append(senders, in.alteredSenders[at]...)
		}
	}
	var sender string
	found := in.shortestOf(func(best *shortest) {
		for _, q := range senders {
			known := best.finding
			in.searchDeadLettersOf(q, best)
			if best.finding != known {
				sender = q.Name
			}
		}
	})
	if found != nil {
		in.confirmDeadLetter(sender, found.Message)
	}
}

func (in *inquiry) searchDeadLettersOf(q *sideQueue, best *shortest) {
	ls := in.languages
	in.budget.spend(1)
	here, there := q.deadLetters, in.to.deadLettersOf(q.Name)
	if in.suspect(in.here.doubtFrom(here.exchange)) || in.suspect(in.there.doubtFrom(there.exchange)) {
		return
	}
	// A message keeps its CC keys, unless they are replaced.
	in.oneKey = in.oneKey || !here.replacesKey && (here.address != there.address || in.altered[in.from.exchanges[here.exchange]])
	arriving := in.here.deadLettered(here.address)
	if arriving == ls.nothing {
		return
	}
	arrivingAlike := ls.and(in.keptKeys(here.address, there.address), in.there.deadLettered(there.address))
	held := in.from.supplyOf(q.Name)
	held.searchHeld(ls.and(arriving, ls.not(arrivingAlike)), best)

	if change := here.changedTrigger(there); there.set && change != "" {
		var some shortest
		held.searchHeld(arriving, &some)
		if some.finding != nil {
			in.suspect(fmt.Sprintf("it gets dead letters of queue %q, whose %s is not the same in both topologies", q.Name, change))
		}
	}
}

// changedTrigger names a setting that differs, or returns "".
func (d deadLettering) changedTrigger(other deadLettering) string {
	for i, name := range triggerNames {
		if d.triggers[i] != other.triggers[i] {
			return name
		}
	}
	return ""
}

// canGive reports whether the queue can give a message up for the reason, as x-death words it.
func (d deadLettering) canGive(reason any) bool {
	isSet := func(name string) bool { return d.triggers[slices.Index(triggerNames[:], name)] != "none" }
	switch reason {
	case "rejected", "expired": // a message can bring its own TTL
		return true
	case "maxlen":
		return isSet("max-length") || isSet("max-length-bytes")
	case "delivery_limit":
		return isSet("delivery-limit")
	default:
		return false
	}
}

// deathHeadersRead names the headers that RabbitMQ writes on a dead letter, and that
// an exchange reads on the way from the address to the queue.
func (s *supply) deathHeadersRead(from address) (names []string) {
	start := s.includes(from.exchange)
	if start == nil {
		return nil
	}
	for _, x := range s.downstream(s.feed, start) {
		if x.RoutesAs() != amqpside.Headers {
			continue
		}
		s.budget.spend(len(x.bindings))
		for _, b := range x.bindings {
			for _, c := range b.HeadersMatch().Conditions {
				if c.Name == "x-death" || strings.HasPrefix(c.Name, "x-first-death-") || strings.HasPrefix(c.Name, "x-last-death-") {
					names = append(names, c.Name)
				}
			}
		}
	}
	return names
}

// deadLettered is the messages that reach the queue if they are dead-lettered to the address.
func (s *supply) deadLettered(to address) *language {
	ls := s.languages
	if !to.set {
		return ls.nothing
	}
	arriving := s.arrivingFrom(to.exchange)
	if !to.replacesKey {
		return arriving
	}
	for _, word := range keySteps(to.key, false) {
		arriving = ls.after(arriving, word.Text)
	}
	return ls.when(ls.atEnd(arriving))
}

// keptKeys is the messages whose dead letters have the same key at both addresses.
func (p *solver) keptKeys(a, b address) *language {
	switch {
	case a.replacesKey != b.replacesKey:
		return p.withKey(a.key + b.key) // one of them is empty
	case a.key != b.key:
		return p.languages.nothing
	default:
		return p.languages.everything
	}
}

// searchHeld searches the messages that the queue may hold: those that come by a binding, and then those sent by name.
func (s *supply) searchHeld(among *language, best *shortest) {
	withKeys := func(pattern ...step) question {
		return question{unpromised(""), s.add(s.newState(), pattern, always), among}
	}
	if s.feed.doubt.Verdict == Unknown {
		s.search(withKeys(anyLevels), best)
		return
	}
	for _, start := range s.feed.order {
		if s.router.IsEntry(start.Name) {
			for q := range s.deliveries(s.feed, unpromised(start.Name), among) {
				s.search(q, best)
			}
		}
	}
	if best.finding == nil {
		s.search(withKeys(keySteps(s.queue, false)...), best)
	}
}
