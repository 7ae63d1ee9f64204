package mapper

import (
	"cmp"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// ReturnName is the return queue's name, after the vhost's root if it has one.
const ReturnName = amqpside.ReservedPrefix + "return"

// ReturnPlan describes a queue on the target that collects what applications
// publish there and RabbitMQ should get.
type ReturnPlan struct {
	Endpoint      string
	Subscriptions []string
}

func (p *VhostPlan) planReturn() {
	var subscriptions []string
	for i := range p.Exchanges {
		if x := &p.Exchanges[i]; p.Returns(x.Name) {
			subscriptions = append(subscriptions, x.AllTopics()...)
		}
	}
	// With replies the queue outlasts the last mirror, so that a cutover can still unsubscribe it.
	hasTwin := func(q QueuePlan) bool { return q.Mode != Skip }
	if len(subscriptions) == 0 && (!p.Replies || !slices.ContainsFunc(p.Queues, hasTwin)) {
		return
	}
	if p.Replies {
		p.expireRequestCopies()
	}
	// What is sent by name to a mirrored twin, a reply above all, has its consumer on RabbitMQ.
	for _, q := range p.Queues {
		if q.Mode == Mirror && q.SelectorBy != ByEndpoint {
			subscriptions = append(subscriptions, topicside.QueueTopicPrefix+q.Endpoint)
		}
	}
	p.Return = &ReturnPlan{p.ownEndpoint(ReturnName), subscriptions}
}

// Returns reports whether what applications publish to the exchange's topics is brought to RabbitMQ.
func (p *VhostPlan) Returns(exchange string) bool {
	x := p.Exchange(exchange)
	if x == nil || !x.Return {
		return false
	}
	source, _ := p.Source.Exchange(exchange)
	topics := x.AllTopics()
	return !source.Internal && len(topics) > 0 && topicside.Fits(topics[len(topics)-1])
}

// expireRequestCopies gives a short TTL to the mirrored twins of queues without bindings. All that
// they get is sent by name, and so is a copy of something that the return queue takes to RabbitMQ.
func (p *VhostPlan) expireRequestCopies() {
	const ttl = 10 * time.Second
	bound := map[string]bool{}
	for _, b := range p.Source.Bindings {
		if !b.ToExchange {
			bound[b.Destination] = true
		}
	}
	for i := range p.Queues {
		if q := &p.Queues[i]; q.Mode == Mirror && !bound[q.Name] && !q.HandWritten {
			q.Options.MirrorTTL = cmp.Or(q.Options.MirrorTTL, ttl)
		}
	}
}
