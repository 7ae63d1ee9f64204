package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// EachParked visits a vhost's parked messages, and removes those for which visit
// says so. A message that is no envelope is shown with that as its reason.
func EachParked(ctx context.Context, source config.Source, vhost string, visit func(e *tap.Envelope, readable bool) (remove bool, err error)) error {
	if len(source.Nodes) == 0 {
		return errors.New(`no RabbitMQ to look at: give a config with -c FILE whose source has "urls"`)
	}
	conn, err := tap.Dial(ctx, source.Tap(vhost, "parked"))
	if err != nil {
		return err
	}
	defer conn.Close()
	cursor, err := conn.Browse(ctx, source.Queues().Parked)
	if errors.Is(err, tap.ErrNotFound) {
		return nil
	}
	for err == nil {
		var d *tap.Delivery
		if d, err = cursor.Next(ctx); d == nil {
			break
		}
		e, damage := tap.OpenEnvelope(&d.Message)
		if damage != nil {
			e = &tap.Envelope{Message: d.Message, Reason: damage.Error()}
		}
		var remove bool
		if remove, err = visit(e, damage == nil); remove {
			err = errors.Join(err, cursor.Remove(context.WithoutCancel(ctx), d))
		}
	}
	return err
}

// Replayed counts the outcomes of a replay.
type Replayed struct {
	Sent, Left int
	// Reasons tells why messages are left, each reason once.
	Reasons []string
}

// Replay sends a vhost's parked messages, unchanged, to the twins that are still
// owed them. What fails again stays parked.
func Replay(ctx context.Context, o Options, p *mapper.VhostPlan) (Replayed, error) {
	r := &replayer{worker: newWorker(&o, o.Estate, p)}
	defer r.disconnect()
	err := EachParked(ctx, r.source, p.Name, func(e *tap.Envelope, readable bool) (bool, error) {
		if !readable {
			r.leave(e.Reason)
			return false, nil
		}
		return r.replay(ctx, e)
	})
	return r.Replayed, err
}

type replayer struct {
	*worker
	Replayed
	routes *routes
}

func (r *replayer) leave(reason string) {
	if r.Left++; !slices.Contains(r.Reasons, reason) {
		r.Reasons = append(r.Reasons, reason)
	}
}

func (r *replayer) connect(ctx context.Context) (err error) {
	if r.target == nil || len(r.target.AMQP.Nodes) == 0 {
		return fmt.Errorf(`vhost %q has no target with "urls"`, r.vhost)
	}
	if r.routes == nil {
		err = r.ledger.load(ctx)
	}
	if err == nil && r.publisher == nil {
		err = r.reachTarget(ctx)
	}
	if err == nil && r.routes == nil {
		var now *edition
		if now, err = r.ledger.staged(r.latest.Load()); err == nil {
			r.routes, err = r.routing.build(now)
		}
	}
	return err
}

func (r *replayer) replay(ctx context.Context, e *tap.Envelope) (remove bool, err error) {
	if e.Returning {
		if err := r.parker.giveBack(ctx, &e.Message); err != nil {
			r.leave(err.Error())
			return false, ctx.Err()
		}
		r.Sent++
		return true, nil
	}
	if err := r.connect(ctx); err != nil {
		return false, err
	}
	j, err := r.routes.jobFor(e)
	if err != nil {
		r.leave(err.Error())
		return false, nil
	}
	j.send(ctx, r.publisher, true)
	if reconnect, _ := j.judge(); reconnect {
		r.dropPublisher()
	}
	for i := range j.copies {
		if c := &j.copies[i]; !c.settled() {
			c.refusal = c.failure.Error()
		}
	}
	rest := j.envelope()
	if rest == nil {
		r.Sent++
		return true, nil
	}
	r.leave(rest.Reason)
	if !slices.ContainsFunc(j.copies, func(c messageCopy) bool { return c.accepted }) {
		return false, ctx.Err()
	}
	err = r.parker.park(context.WithoutCancel(ctx), rest) // it is owed to fewer twins now
	return err == nil, err
}

// jobFor makes the copies that a parked message is still owed.
func (r *routes) jobFor(e *tap.Envelope) (*job, error) {
	j := &job{delivery: &tap.Delivery{Message: e.Message}}
	if j.route(r); !e.Routed {
		return j, nil
	}
	plan := r.Plan()
	var owed []int
	for _, name := range e.Owed {
		i := slices.IndexFunc(plan.Queues, func(q mapper.QueuePlan) bool { return q.Name == name && q.Mode != mapper.Skip })
		if i < 0 {
			return nil, fmt.Errorf("it is owed to queue %q, which has no twin in the plan", name)
		}
		owed = append(owed, i)
	}
	// The topic serves only if it reaches no twin that has the message already.
	j.copies = slices.DeleteFunc(j.copies, func(c messageCopy) bool {
		return c.to.Queue || len(c.queues) == 0 && len(owed) > 0 ||
			slices.ContainsFunc(c.queues, func(q int) bool { return !slices.Contains(owed, q) })
	})
	for i, q := range owed {
		if len(j.copies) == 0 || !slices.Contains(j.copies[0].queues, q) {
			j.copies = append(j.copies, r.directCopy(owed[i:i+1]))
		}
	}
	j.unexplained, j.message = false, plan.Convert(&e.Message)
	return j, nil
}
