package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// returner publishes to RabbitMQ what applications publish on the target. It
// accepts a message there only after RabbitMQ has confirmed it.
type returner struct {
	*worker
	out        parker
	rejections int // of the message in hand
}

func (w *worker) newReturner() *returner {
	return &returner{worker: w, out: parker{sender: sender{options: w.source.Tap(w.vhost, "return")}, queues: w.queues}}
}

// run takes nothing in a trial, whose RabbitMQ must stay as it is.
func (r *returner) run(stop context.Context) {
	defer r.out.close()
	var pause backoff
	var failure complaint
	for !r.Trial {
		if plan := r.ledger.newest().plan; plan.Return != nil {
			started := time.Now()
			failure.note(stop, r.log, "the return path is held up", r.serve(stop, plan.Return.Endpoint))
			if time.Since(started) > longestPause {
				pause.reset()
			}
		}
		if !pause.wait(stop) {
			return
		}
	}
}

func (r *returner) serve(stop context.Context, endpoint string) error {
	conn, err := amqp10.Dial(stop, r.target.AMQP)
	if err != nil {
		return err
	}
	defer conn.Close()
	receiver, err := conn.NewReceiver(stop, amqp10.Source{Name: endpoint}, r.source.Prefetch)
	if err != nil {
		return err
	}
	ctx, done := withGrace(stop, settleGrace)
	defer done()
	for stop.Err() == nil {
		d, err := receiver.Receive(stop)
		if err == nil {
			err = r.carry(ctx, endpoint, d)
		}
		if err == nil {
			err = receiver.Accept(ctx, d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *returner) carry(ctx context.Context, endpoint string, d *amqp10.Delivery) error {
	if mapper.IsMarked(d.To, d.Message) {
		return nil
	}
	m, err := r.ledger.newest().plan.ToRabbitMQ(d.To, d.Message)
	if d.To == (topicside.Destination{Name: endpoint, Queue: true}) && d.Subject == markerType {
		m, err = cutoverSignal(returnFlushed, d.MessageID), nil
	}
	if err != nil {
		return r.out.parkForeign(ctx, d, err)
	}
	// Each attempt gives the queues that do not refuse it another copy, so they are few.
	const maxRejections = 3
	if err = r.out.giveBack(ctx, m); errors.Is(err, tap.ErrRejected) {
		if r.rejections++; r.rejections >= maxRejections {
			r.log.Warn("parked a message", "exchange", m.Exchange, "reason", err)
			err = r.out.park(ctx, &tap.Envelope{Message: *m, Reason: err.Error(), Returning: true})
		}
	}
	if err == nil {
		r.rejections = 0
		r.stats.update(func(c *VhostCounts) { c.Returned++ })
	}
	return err
}

// giveBack takes being unroutable for RabbitMQ's answer, as its own publishers must.
func (s *sender) giveBack(ctx context.Context, m *amqpside.Message) error {
	if err := s.send(ctx, m); !errors.Is(err, tap.ErrUnroutable) {
		return err
	}
	return nil
}

// parkForeign keeps a message of the target's that RabbitMQ cannot take. Its
// exchange is one that no plan has, so that a replay leaves it parked.
func (p *parker) parkForeign(ctx context.Context, d *amqp10.Delivery, cause error) error {
	m, err := mapper.Restore(d.Message)
	if err != nil {
		m = &amqpside.Message{Body: d.Body, Headers: d.Properties}
	}
	for name, value := range m.Headers {
		m.Headers[name] = mapper.FieldValue(value)
	}
	m.Exchange, m.RoutingKey = mapper.ReturnName, d.To.String()
	return p.park(ctx, &tap.Envelope{Message: *m, Reason: "it cannot be published on RabbitMQ: " + cause.Error()})
}
