//go:build e2e

package target

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

var (
	oneMegabyte = semp.Object{"maxMsgSpoolUsage": int64(1)}
	bulky       = strings.Repeat("x", 200_000)
)

// fill publishes until the broker refuses, and returns what it accepted before.
func (r *rig) fill(topic string) (accepted []string, refusal error) {
	for range 50 {
		if err := r.try(r.topic(topic), labelled(bulky, nil)); err != nil {
			return accepted, err
		}
		accepted = append(accepted, bulky)
	}
	return accepted, nil
}

func TestFullQueueRefusesForNow(t *testing.T) {
	r := newRig(t)
	r.addQueue("small", oneMegabyte, "a")
	_, err := r.fill("a")
	r.assertRefused(err, topicside.Transient, "over quota", "usage exceeded")
	r.check(r.semp.Update(r.ctx, r.path(semp.Config, queues, "small"), semp.Object{"maxMsgSpoolUsage": int64(20)}))
	r.send(r.topic("a"), labelled(bulky, nil))
}

func TestFullQueueKeepsTheMessageFromAll(t *testing.T) {
	r := newRig(t)
	r.addQueue("small", oneMegabyte, "a")
	r.addQueue("roomy", nil, "a")
	accepted, err := r.fill("a")
	if err == nil {
		t.Fatal("the small queue refused nothing")
	}
	r.assertLabels(r.take("roomy"), accepted...)
}

func TestMissingQueueRefusesForGood(t *testing.T) {
	r := newRig(t)
	r.assertRefused(r.try(r.queue("missing"), labelled("m", nil)), topicside.Permanent, "queue not found")
}

func TestDisabledQueueRefusesForNow(t *testing.T) {
	r := newRig(t)
	r.addQueue("shut", semp.Object{"ingressEnabled": false}, "a")
	r.assertRefused(r.try(r.topic("a"), labelled("m", nil)), topicside.Transient, "shutdown")
}

func TestOversizedMessageIsRefusedForGood(t *testing.T) {
	r := newRig(t)
	r.addQueue("narrow", semp.Object{"maxMsgSize": int64(1000)}, "a")
	r.assertRefused(r.try(r.topic("a"), labelled(bulky, nil)), topicside.Permanent, "too large", "too long")
}

func TestTransientMessageIsRefusedToo(t *testing.T) {
	r := newRig(t)
	r.addQueue("shut", semp.Object{"ingressEnabled": false}, "a")
	r.assertRefused(r.try(r.topic("a"), &topicside.Message{Body: []byte("m")}), topicside.Transient, "shutdown")
}
