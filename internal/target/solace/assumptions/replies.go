package assumptions

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/config"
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
