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
	r.assertRefused(err, topicside.Transient)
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

func TestMissingQueueRefuses(t *testing.T) {
	r := newRig(t)
	r.assertRefused(r.try(r.queue("missing"), labelled("m", nil)), topicside.Transient, topicside.Permanent)
}

func TestDisabledQueueRefusesForNow(t *testing.T) {
	r := newRig(t)
	r.addQueue("shut", semp.Object{"ingressEnabled": false}, "a")
	r.assertRefused(r.try(r.topic("a"), labelled("m", nil)), topicside.Transient)
}

func TestOversizedMessageIsRefused(t *testing.T) {
	r := newRig(t)
	r.addQueue("narrow", semp.Object{"maxMsgSize": int64(1000)}, "a")
	r.assertRefused(r.try(r.topic("a"), labelled(bulky, nil)), topicside.Transient, topicside.Permanent)
}

func TestTransientMessageIsRefusedToo(t *testing.T) {
	r := newRig(t)
	r.addQueue("shut", semp.Object{"ingressEnabled": false}, "a")
	r.assertRefused(r.try(r.topic("a"), &topicside.Message{Body: []byte("m")}), topicside.Transient)
}

func TestMonitorShowsWhyAQueueRefuses(t *testing.T) {
	const megabyte = 1 << 20
	r := newRig(t)
	r.addQueue("small", semp.Object{"maxMsgSpoolUsage": int64(1), "maxMsgSize": int64(300_000)}, "a")
	accepted, _ := r.fill("a")
	queue, err := r.semp.Get(r.ctx, r.path(semp.Monitor, queues, "small"))
	r.check(err)
	used, _ := queue["msgSpoolUsage"].(int64)
	if used+int64(len(bulky))+megabyte/20 <= megabyte || queue["maxMsgSpoolUsage"] != int64(1) || queue["maxMsgSize"] != int64(300_000) || queue["ingressEnabled"] != true {
		t.Errorf("after %d messages the full queue shows %v", len(accepted), queue)
	}
	vpn, err := r.semp.Get(r.ctx, semp.Monitor.Join("msgVpns", r.vpn))
	r.check(err)
	if all, _ := vpn["msgSpoolUsage"].(int64); all < used || vpn["maxMsgSpoolUsage"] == nil {
		t.Errorf("the queue holds %d bytes, and its VPN shows %v of %v MB", used, vpn["msgSpoolUsage"], vpn["maxMsgSpoolUsage"])
	}
}
