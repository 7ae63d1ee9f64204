package mapper

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/amqpside"
)

// maxCacheSlots keeps a full cache to about 15 MiB.
const maxCacheSlots = 1 << 16

// decisionCache remembers recent decisions by exchange and key. Real traffic
// repeats its keys, and a hit saves the cache misses of walking two large tries.
// A new entry simply replaces whatever is in its slot.
type decisionCache struct {
	seed  maphash.Seed
	slots []atomic.Pointer[cachedDecision]
}

type cachedDecision struct {
	exchange, key string
	Decision
}

func newDecisionCache(bindings int) *decisionCache {
	size := min(256<<bits.Len(uint(bindings)), maxCacheSlots)
	return &decisionCache{seed: maphash.MakeSeed(), slots: make([]atomic.Pointer[cachedDecision], size)}
}

func (c *decisionCache) slot(m *amqpside.Message) *atomic.Pointer[cachedDecision] {
	hash := maphash.String(c.seed, m.Exchange)*31 + maphash.String(c.seed, m.RoutingKey)
	return &c.slots[hash&uint64(len(c.slots)-1)]
}

func (c *decisionCache) load(out *Decision, m *amqpside.Message) bool {
	hit := c.slot(m).Load()
	if hit == nil || hit.key != m.RoutingKey || hit.exchange != m.Exchange {
		return false
	}
	out.Topic, out.Tapped = hit.Topic, hit.Tapped
	out.RabbitMQ = append(out.RabbitMQ[:0], hit.RabbitMQ...)
	out.Subscribed = append(out.Subscribed[:0], hit.Subscribed...)
	out.Direct = append(out.Direct[:0], hit.Direct...)
	return true
}

func (c *decisionCache) store(d *Decision, m *amqpside.Message) {
	const maxQueues = 32 // bounds an entry's size
	if len(d.RabbitMQ) > maxQueues {
		return
	}
	all := slices.Concat(d.RabbitMQ, d.Subscribed, d.Direct)
	rest := all[len(d.RabbitMQ):]
	c.slot(m).Store(&cachedDecision{m.Exchange, m.RoutingKey, Decision{
		RabbitMQ: all[:len(d.RabbitMQ)], Subscribed: rest[:len(d.Subscribed)], Direct: rest[len(d.Subscribed):],
		Topic: d.Topic, Tapped: d.Tapped,
	}})
}
