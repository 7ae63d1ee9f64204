package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// requests gives what one relay takes to RabbitMQ a reply_to that leads back to its caller.
// It is that relay's Gate. The relay never routes while it prepares, so the fields need no lock.
type requests struct {
	forwarder *forwarder
	// presence is nil in a command.
	presence *presence
	log      *slog.Logger

	screen *forwarding.Screen
	warned time.Time
	// waiting is the job that is not ready until Prepare has declared its queue, and failure is why it could not.
	waiting *homewardJob
	failure error
}

// address is for a job that has just been given its copy.
func (r *requests) address(job *homewardJob, p *journal.Plan) {
	if !p.Replies || len(job.Copies) == 0 {
		return
	}
	r.screen = r.screen.For(p)
	request, m := job.Delivery.Message, job.Copies[0].Payload
	a := forwarding.AddressOf(request)
	if isAnsweredOnRabbitMQ(p, request, m) {
		if strings.HasPrefix(m.ReplyTo, amqpside.ReservedPrefix) {
			r.refuse(m, fmt.Errorf("queue %q is the bridge's own", m.ReplyTo))
		}
		return
	}
	if queue := r.screen.LegacyQueue(a); queue != "" && r.leadsToReader(p, queue) {
		mapper.SetReplyTo(m, queue, request.ReplyTo)
		return
	}
	if err := r.screen.Check(a); err != nil {
		r.refuse(m, err)
		return
	}
	r.waiting, r.failure = job, nil
	r.resume(job)
}

// leadsToReader reports whether what is put into a legacy queue is sure to reach its consumers, on either broker.
func (r *requests) leadsToReader(p *journal.Plan, queue string) bool {
	if !p.IsReadOnTarget(queue) {
		return true
	}
	return p.Stages[queue].Drains() && r.presence != nil && !r.presence.isGone(queue)
}

// isAnsweredOnRabbitMQ reports whether a message names no address on the target, or is the request of a caller
// on RabbitMQ that is going home. m is its copy for RabbitMQ.
func isAnsweredOnRabbitMQ(p *journal.Plan, request *topicside.Message, m *amqpside.Message) bool {
	switch to := request.ReplyTo; {
	case to.Name == "":
		return true
	case mapper.IsReplyTopic(to):
		return m.ReplyTo != "" && !strings.HasPrefix(m.ReplyTo, amqpside.ForwardingPrefix)
	default: // it may have crossed before replies were switched on
		return to.Queue && to.Name == p.Caller(request)
	}
}

// refuse lets the message go on without its reply address, since its queues are owed it all the same.
func (r *requests) refuse(m *amqpside.Message, why error) {
	const warnEvery = 10 * time.Second
	mapper.SetReplyTo(m, "", topicside.Destination{})
	if time.Since(r.warned) > warnEvery {
		r.warned = time.Now()
		r.log.Warn("a request goes to RabbitMQ without its reply address", "cause", why)
	}
}

// resume is for a job that is routed again.
func (r *requests) resume(job *homewardJob) {
	if job != r.waiting {
		return
	}
	request, c := job.Delivery.Message, &job.Copies[0]
	a := forwarding.AddressOf(request)
	queue := r.forwarder.table.Request(a, forwarding.ServerOf(r.screen.Plan, c.Payload), time.Now())
	if queue == "" && r.failure == nil {
		job.Unready = true
		return
	}
	if queue == "" {
		queue, c.Refusal = a.Queues(forwarding.OfCommand)[0], r.failure.Error() // for a replay to declare
	}
	mapper.SetReplyTo(c.Payload, queue, request.ReplyTo)
	r.waiting = nil
}

func (*requests) IsMarker(*target.Delivery) bool { return false }

func (*requests) Stale() <-chan struct{} { return nil }

func (r *requests) Prepare(ctx context.Context, _ []*target.Delivery) error {
	if r.waiting == nil {
		return nil
	}
	err := r.forwarder.declare(ctx, forwarding.AddressOf(r.waiting.Delivery.Message))
	if errors.Is(err, errNoForwarding) {
		r.failure = err
		return nil
	}
	return err
}
