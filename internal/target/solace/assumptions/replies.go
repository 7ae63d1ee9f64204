package assumptions

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// tryReplyTopic takes a reply the way that one to a caller on RabbitMQ goes, sent in both ways that servers have.
func tryReplyTopic(t *trial) {
	root := replyTopicRoot + strings.TrimPrefix(t.name("reply"), endpointRoot)
	caller := topicside.Destination{Name: root + "/signature/amq.rabbitmq.reply-to.g1+%2F=="}
	t.addQueue("q", semp.Object{"owner": config.UsernameOf(t.broker.AMQP.Nodes[0]), "permission": "no-access"}, plain)
	t.subscribe("q", root+"/>")

	request := labelled("request", nil)
	request.ReplyTo = caller
	t.sendAtIssue("a request with such a reply-to", t.queue("q"), request)
	t.send(caller, labelled("to the topic", nil))
	conn := t.dial()
	if t.over() {
		return
	}
	err := conn.SendToAddress(t.ctx, caller.Name, []byte("to the bare name"))
	t.transcript.addOutcome("send on a link to "+caller.Name, "accepted", err)
	if err != nil {
		t.fail("a reply to the address without topic:// was not accepted: %v", err)
	}

	taken := t.take("q")
	slices.SortFunc(taken, func(a, b *amqp10.Delivery) int { return slices.Compare(a.Body, b.Body) })
	t.expect("the queue", taken, "request", "to the bare name", "to the topic")
	if t.over() {
		return
	}
	same(t, "reply-to", taken[0].ReplyTo, caller)
	t.expectSentTo(taken[1], caller)
	t.expectSentTo(taken[2], caller)
}

const fixTemporary = "Let the bridge's client profile create temporary endpoints while doctor runs, and its ACL profile publish to #P2P/QTMP/> for good."

// tryTemporaryQueue takes a reply the way that one to a caller on the target goes.
func tryTemporaryQueue(t *trial) {
	caller := consumer{conn: t.dial()}
	if t.over() {
		return
	}
	var err error
	caller.link, caller.source.Name, err = caller.conn.NewTemporaryQueue(t.ctx)
	t.transcript.addOutcome("attach to a dynamic source", "attached to "+caller.source.Name, err)
	if err != nil {
		t.end(notChecked(fixTemporary, "could not %v", err))
		return
	}
	defer caller.link.Close(t.ctx) // or the queue would outlast the connection for a while
	name := caller.source.Name
	if !strings.HasPrefix(name, topicside.TemporaryQueuePrefix) {
		t.fail("the temporary queue is named %q", name)
	}
	if sent := t.offer(topicside.Destination{Name: name, Queue: true}, labelled("reply", nil)); sent.err != nil {
		t.end(notChecked(fixTemporary, "could not send to the temporary queue: %v", sent.err))
	}
	if t.receive(caller) == nil {
		t.fail("a reply was accepted, and did not reach the temporary queue")
	}
	t.await(func() string {
		queues := t.list("the queues", t.vpn.in(semp.Monitor).Join(target.Queue.Collection))
		if slices.ContainsFunc(queues, func(q semp.Object) bool { return q[target.Queue.IDs[0]] == name }) {
			return ""
		}
		return "the monitor API does not list the temporary queue"
	})
}
