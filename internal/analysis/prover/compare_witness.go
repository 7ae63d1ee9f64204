package prover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Delivery is a message that a queue gets from one topology and not from the other.
type Delivery struct {
	// Message is as it was published, or as it was dead-lettered.
	Message amqpside.Message
	// DeadLetterOf is the queue that gave it up, if one did.
	DeadLetterOf string
	// Path leads to the queue in the topology that delivers it.
	Path []amqpside.Hop
	// Otherwise tells what becomes of it in the other.
	Otherwise string
}

const noBinding = "no binding leads there"

// pathOf asks the concrete router. It returns nil if the queue does not get the message.
func (s *supply) pathOf(m amqpside.Message) []amqpside.Hop { return s.router.Explain(&m)[s.queue] }

func (in *inquiry) confirmPublished(m amqpside.Message) {
	d := &Delivery{Message: m}
	switch {
	case in.from.exchanges[m.Exchange].IsBrokers() && in.there.pathOf(m) == nil: // it exists, though only a binding shows that
		d.Otherwise = noBinding
	case in.to.exchanges[m.Exchange] == nil:
		d.Otherwise = fmt.Sprintf("exchange %q does not exist", m.Exchange)
	case !in.to.accepts(m.Exchange):
		d.Otherwise = fmt.Sprintf("exchange %q is internal, so clients cannot publish to it", m.Exchange)
	case in.there.pathOf(m) == nil:
		d.Otherwise = noBinding
	}
	in.confirm(d)
}

func (in *inquiry) confirmDeadLetter(sender string, held amqpside.Message) {
	here, there := in.from.deadLettersOf(sender), in.to.deadLettersOf(sender)
	// The search takes any header for the producer's, but RabbitMQ writes these before it routes a dead letter.
	read := slices.Concat(in.here.deathHeadersRead(here.address), in.there.deathHeadersRead(there.address))
	for _, name := range read {
		switch {
		case strings.HasSuffix(name, "-death-queue"):
			held.Headers[name] = sender
		case strings.HasSuffix(name, "-death-reason"):
			if !here.canGive(held.Headers[name]) {
				held.Headers[name] = "rejected"
			}
		default:
			in.suspect(deathHeadersDoubt(sender, name))
			return
		}
	}
	d := &Delivery{Message: here.send(held), DeadLetterOf: sender}
	other := there.send(held)
	switch {
	case in.to.queues[sender] == nil:
		d.Otherwise = fmt.Sprintf("queue %q does not exist", sender)
	case !there.set:
		d.Otherwise = fmt.Sprintf("queue %q has no dead-letter exchange", sender)
	case other.Exchange != "" && in.to.exchanges[other.Exchange] == nil:
		d.Otherwise = fmt.Sprintf("it goes to exchange %q, which does not exist", other.Exchange)
	case in.there.pathOf(other) == nil:
		d.Otherwise = fmt.Sprintf("it goes to exchange %q with key %q, and %s", other.Exchange, other.RoutingKey, noBinding)
	case other.RoutingKey != d.Message.RoutingKey:
		d.Otherwise = fmt.Sprintf("it arrives with another key, %q", other.RoutingKey)
	}
	if len(read) > 0 && (d.Otherwise == "" || in.here.pathOf(d.Message) == nil) {
		in.suspect(deathHeadersDoubt(sender, read[0]))
		return
	}
	in.confirm(d)
}

func deathHeadersDoubt(sender, header string) string {
	return fmt.Sprintf("whether it gets the same dead letters of queue %q depends on header %q, which RabbitMQ writes", sender, header)
}

// confirm takes a witness if both concrete routers bear it out.
func (in *inquiry) confirm(d *Delivery) {
	m := d.Message
	d.Path = in.here.pathOf(m)
	if in.to.queues[in.here.queue] == nil {
		d.Otherwise = "the queue does not exist"
	}
	refusal := in.from.router.CheckPublish(&amqpside.Message{RoutingKey: m.RoutingKey, Headers: m.Headers})
	switch {
	case refusal != nil:
		in.suspect("the shortest difference is a message that RabbitMQ would refuse: " + refusal.Error())
	case d.Path == nil || d.Otherwise == "":
		in.suspect(fmt.Sprintf("the routers do not confirm the difference found for exchange %q, key %q", m.Exchange, m.RoutingKey))
	default:
		in.witness = d
	}
}
