//go:build e2e

package target

import (
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func TestDeliveriesSayWhereTheyWereSent(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a")
	r.publish("a")

	// Applications mostly send on a link with an address, and leave "to" empty.
	node, scheme := r.amqp.Nodes[0], "amqp://"
	if node.TLS != nil {
		scheme = "amqps://"
	}
	conn, err := amqp.Dial(r.ctx, scheme+node.Address, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain(node.Username, node.Password), TLSConfig: node.TLS})
	r.check(err)
	defer conn.Close()
	session, err := conn.NewSession(r.ctx, nil)
	r.check(err)
	sender, err := session.NewSender(r.ctx, r.topic("a").String(), nil)
	r.check(err)
	r.check(sender.Send(r.ctx, amqp.NewMessage([]byte("addressed")), nil))

	taken := r.take("q")
	r.assertLabels(taken, "a", "addressed")
	for _, d := range taken {
		if d.To != r.topic("a") {
			t.Errorf("%s says it was sent to %v", d.Body, d.To)
		}
	}
}

func TestAQueuesOwnTopicCanBeSubscribedTo(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil)
	r.addQueue("copy", nil)
	r.check(r.semp.Create(r.ctx, r.path(semp.Config, queues, "copy").Join("subscriptions"), semp.Object{"subscriptionTopic": topicside.QueueTopicPrefix + r.name("q")}))
	r.send(r.queue("q"), labelled("by name", nil))
	taken := r.take("copy")
	r.assertLabels(taken, "by name")
	if len(taken) > 0 && taken[0].To != r.queue("q") {
		t.Errorf("the copy says it was sent to %v", taken[0].To)
	}
}

func TestDeletingMessagesEmptiesAQueue(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a")
	r.publish("a", "a")
	r.check(r.semp.Do(r.ctx, r.path(semp.Action, queues, "q").Join("deleteMsgs")))
	r.await("an empty queue", func() bool { return r.depth("q") == 0 })
	r.assertLabels(r.take("q"))
}
