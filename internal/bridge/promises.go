package bridge

import (
	"fmt"
	"maps"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// BreachPrefix starts the name of a queue that exists while a bridge remembers a key that
// broke its exchange's promise. Its notice is the BreachNotice of that exchange.
const BreachPrefix = amqpside.ReservedPrefix + "breach."

// breachMemory is how long a broken promise stays on notice.
const breachMemory = time.Hour

// BreachNotice names an exchange with its promise, so that a changed promise starts unbroken.
func BreachNotice(x *mapper.ExchangePlan) string {
	return fmt.Sprintf("exchange %q, key %q, max_key_words %d", x.Name, x.KeyTemplate, x.MaxKeyWords)
}

// promising holds the exchanges of a plan that make a promise about their keys, by name.
type promising map[string]*mapper.ExchangePlan

func promisesOf(p *mapper.VhostPlan) promising {
	promises := promising{}
	for i := range p.Exchanges {
		if x := &p.Exchanges[i]; x.KeyTemplate != "" || x.MaxKeyWords > 0 {
			promises[x.Name] = x
		}
	}
	return promises
}

// breach is the last message that broke a promise.
type breach struct {
	exchange, key string
	// diedIn is the queue that dead-lettered it, or "".
	diedIn string
	at     time.Time
}

func (b breach) attributes() []any {
	attributes := []any{"exchange", b.exchange, "routing_key", b.key}
	if b.diedIn != "" {
		attributes = append(attributes, "dead_letter_of", b.diedIn)
	}
	return attributes
}

// checkPromise counts the message if one of its keys breaks a promise.
func (v *vhostStats) checkPromise(promises promising, m *amqpside.Message) {
	x := promises[m.Exchange]
	if x == nil {
		return
	}
	death, isDeadLetter := m.LastDeath()
	key, broken := m.RoutingKey, !x.KeepsPromise(m.RoutingKey)
	if !broken && !isDeadLetter && m.Headers["CC"] != nil { // a dead letter's may be left over from another exchange
		key, broken = x.KeyOffTemplate(m)
	}
	if !broken {
		return
	}
	v.exchange(x.Name).breaches.Add(1)
	notice := BreachNotice(x)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.breaches[notice] = breach{exchange: x.Name, key: key, diedIn: death.Queue, at: time.Now()}
}

// recentBreaches forgets the others, and returns these by their notices.
func (v *vhostStats) recentBreaches(now time.Time) map[string]breach {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.breaches, func(_ string, b breach) bool { return now.Sub(b.at) >= breachMemory })
	return maps.Clone(v.breaches)
}
