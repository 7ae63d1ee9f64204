package assumptions

import (
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const fixKeepOnRabbitMQ = "Keep the consumers of those queues on RabbitMQ, and attach the output of doctor --format json to a bug report."

var deadLetters = []assumption{{
	id:          "rejected-to-dead-queue",
	claim:       "A message that a consumer rejects goes to the dead message queue",
	try:         tryRejected,
	consequence: "What a consumer on the target rejects is deleted.",
	fix:         "Have consumers on the target publish what they cannot process to a queue, and then accept it, instead of rejecting it.",
}, {
	id:          "expired-to-dead-queue",
	claim:       "A message that outlives maxTtl goes to the dead message queue",
	try:         tryExpired,
	reliance:    ttls,
	consequence: "Expired messages stay in their twin, or are deleted where RabbitMQ would dead-letter them.",
	fix:         fixKeepOnRabbitMQ,
}, {
	id:          "exhausted-to-dead-queue",
	claim:       "A message goes to the dead message queue after maxRedeliveryCount redeliveries, and no sooner",
	try:         tryExhausted,
	reliance:    deliveryLimits,
	consequence: "A message that crashes its consumer comes for ever, or is given up or deleted too soon.",
	fix:         fixKeepOnRabbitMQ,
}}

// addDoomed makes a queue with a dead message queue, and a message in it. The dead
// message queue is closed to clients, as apply makes its own.
func (t *trial) addDoomed(attributes semp.Object) {
	t.addQueue("dead", semp.Object{"permission": "no-access"})
	attributes["deadMsgQueue"] = t.name("dead")
	t.addQueue("q", attributes, "a")
	t.publish("a")
}

func (t *trial) expectDead() {
	t.awaitArrival("dead", "the dead message queue got nothing")
	t.update(t.queuePath(semp.Config, "dead"), semp.Object{"permission": "consume"})
	t.expect("the dead message queue", t.take("dead"), "a")
}

func tryRejected(t *trial) {
	t.addDoomed(semp.Object{})
	c := t.bind(t.source("q"), 1)
	if d := t.receiveOne(c); d != nil {
		t.did("reject a message", c.link.Reject(t.ctx, d))
	}
	t.leave(c)
	t.expectDead()
	t.expect("the queue's next consumer", t.take("q"))
}

func tryExpired(t *trial) {
	t.addDoomed(semp.Object{"respectTtlEnabled": true, "maxTtl": int64(1)})
	if !t.over() {
		retry.Sleep(t.ctx, time.Second)
	}
	t.expectDead()
}

func tryExhausted(t *trial) {
	t.addDoomed(semp.Object{"maxRedeliveryCount": int64(1)})
	t.crashConsumer("q")
	t.send(t.queue("q"), labelled(marker, nil))
	if d := t.crashConsumer("q"); d != nil && labelOf(d.Message) == marker {
		t.fail("with one redelivery allowed, there was none")
	}
	t.expectDead()
}
