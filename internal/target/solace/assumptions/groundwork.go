package assumptions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

const (
	idPrivate    = "scratch-private"
	idArrival    = "messages-arrive"
	idHeartbeats = "heartbeats"

	fixListeners = "Give it the exceptions !" + topicRoot + "/> and !" + queueTopicRoot + "/>, or run doctor on another Message VPN of the same broker."
)

var groundwork = []assumption{{
	id:          idPrivate,
	claim:       "No other endpoint subscribes to the trials' messages",
	reliance:    noPlan,
	consequence: "No message is sent, so the other assumptions stay unchecked.",
	fix:         fixListeners,
}, {
	id:          idArrival,
	claim:       "What is sent to the AMQP port, by topic and by name, reaches a queue of this Message VPN",
	consequence: "The bridge's messages are accepted and lost.",
	fix:         "The port picks the Message VPN: put this one's AMQP port in the target's urls, or set vpn to the port's.",
}, {
	id:          idHeartbeats,
	claim:       "The broker sends heartbeats on an idle connection",
	consequence: "The bridge takes a connection that is idle for 20 s for dead, and connects again. Nothing is lost, but it logs errors and messages wait meanwhile.",
	fix:         "If a proxy stands before the broker, have it pass TCP through unchanged. Otherwise attach the output of doctor --format json to a bug report.",
}}

// takeLease tries the plainest thing, on which all other trials rest. It returns nil if that fails.
func takeLease(t *trial) *lease {
	t.addQueue("q", nil, "a")
	t.publish("a")
	// Only then may it bind: in another Message VPN, binding could create a queue.
	t.awaitArrival("q", fmt.Sprintf("a message was accepted, but did not reach the queue in Message VPN %q that subscribes to its topic", t.vpn))
	t.send(t.queue("q"), labelled(marker, nil))
	consumer := t.bind(t.source("q"), readAhead)
	taken, ended := t.read(consumer)
	if !ended {
		t.fail("a message sent to a queue by name was accepted, but not delivered in %s", t.timing.answer)
	}
	t.expect("the queue", taken, "a")
	if t.over() {
		return nil
	}
	// On the consumer's connection, which its sends then keep alive.
	publisher, err := consumer.conn.NewPublisher(t.ctx)
	if !t.did("attach a sender", err) {
		return nil
	}
	return &lease{queue: t.queue("q"), publisher: publisher, receiver: consumer.link, patience: t.timing.answer}
}

// tryHeartbeats goes on to the next timeout if one fails, since a broker need not honour a short one.
func tryHeartbeats(ctx context.Context, options amqp10.Options, timeouts []time.Duration) verdict {
	var replies transcript
	var v verdict
	for _, timeout := range timeouts {
		properties, err := amqp10.Idle(ctx, options, timeout)
		if properties != nil {
			replies.add("AMQP open", fmt.Sprint("properties ", properties))
		}
		replies.addOutcome("stay idle", "the connection lasted", err)
		switch {
		case err == nil:
			return verdict{outcome: checkup.Pass, replies: replies.all()}
		case errors.Is(err, amqp10.ErrSilent):
			v = verdict{outcome: checkup.Fail, observed: err.Error()}
		default:
			v = hindered(ctx, "keep a connection open", err)
		}
	}
	v.replies = replies.all()
	return v
}
