package sandbox_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

func TestRedeliveryChangesOnlyTheCount(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	sent := message("q", "\xff\x00")
	sent.Header = &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour}
	sent.ApplicationProperties = map[string]any{"n": int32(1), "s": "x"}
	sent.Footer = amqp.Annotations{"sum": "1"}
	r.must(r.send(r.relay, sent))

	receiver := r.receiver("q", nil)
	for count, settle := range []func(*amqp.Message) error{
		func(m *amqp.Message) error { return receiver.ReleaseMessage(r.ctx, m) },
		func(m *amqp.Message) error { return receiver.ModifyMessage(r.ctx, m, nil) },
		func(m *amqp.Message) error { return receiver.AcceptMessage(r.ctx, m) },
	} {
		got := r.expect(receiver, "\xff\x00")[0]
		sent.Header.DeliveryCount = uint32(count)
		if !reflect.DeepEqual(
			[]any{got.Header, got.Properties, got.ApplicationProperties, got.Footer},
			[]any{sent.Header, sent.Properties, sent.ApplicationProperties, sent.Footer},
		) {
			t.Fatalf("delivery %d is %+v with header %+v", count, got, got.Header)
		}
		r.must(settle(got))
	}
	r.awaitDepth("q", 0)
}

func TestExclusiveQueueFailsOverInOrder(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	r.publish("q", "1", "2", "3", "4")
	standbySession := r.session
	conn := r.connect(r.box.AMQPAddr(), nil)
	active := r.receiver("q", &amqp.ReceiverOptions{Credit: -1})
	r.session = standbySession
	standby := r.receiver("q", nil)

	r.must(active.IssueCredit(3))
	r.must(active.AcceptMessage(r.ctx, r.expect(active, "1", "2", "3")[1]))
	r.awaitDepth("q", 3)
	r.must(conn.Close())
	got := r.expect(standby, "1", "3", "4")
	r.equal("delivery count", got[1].Header.DeliveryCount, 1)
	r.equal("an untouched message gained a header", got[2].Header != nil, false)
}

func TestNonExclusiveQueueTakesTurns(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"accessType": "non-exclusive"})
	first := r.receiver("q", nil)
	r.publish("q", "0")
	r.expect(first, "0")
	second := r.receiver("q", nil)
	r.must(first.Close(r.ctx))
	r.expect(second, "0") // so it has credit too

	third := r.receiver("q", nil)
	r.eventually("the third consumer is served", func() bool {
		r.publish("q", "warm-up")
		return third.Prefetched() != nil
	})
	unacked := func() (counts []int) {
		for _, flow := range parse[[]struct{ UnackedMsgCount int }](r, r.ok("GET", monitorPath+"/queues/q/txFlows", nil).Data) {
			counts = append(counts, flow.UnackedMsgCount)
		}
		return counts
	}
	allSent := func() bool { counts := unacked(); return counts[0]+counts[1] == r.depth("q") }
	r.eventually("the warm-up is out", allSent)
	before := unacked()
	r.publish("q", "1", "2", "3", "4")
	r.eventually("all are out", allSent)
	r.equal("unacknowledged", unacked(), []int{before[0] + 2, before[1] + 2})
}

func TestDeadMessageQueue(t *testing.T) {
	release := func(r *rig, receiver *amqp.Receiver) {
		r.must(receiver.ReleaseMessage(r.ctx, r.expect(receiver, "doomed")[0]))
	}
	tests := []struct {
		name     string
		settings attrs
		ttl      time.Duration
		consume  func(*rig, *amqp.Receiver)
	}{
		{name: "message TTL", settings: attrs{"respectTtlEnabled": true, "maxTtl": 3600}, ttl: time.Millisecond},
		{name: "queue TTL", settings: attrs{"respectTtlEnabled": true, "maxTtl": 1}, ttl: time.Hour},
		{name: "no redelivery", settings: attrs{"redeliveryEnabled": false}, consume: release},
		{name: "too many redeliveries", settings: attrs{"maxRedeliveryCount": 1}, consume: func(r *rig, receiver *amqp.Receiver) {
			release(r, receiver)
			release(r, receiver)
		}},
		{name: "rejected", consume: func(r *rig, receiver *amqp.Receiver) {
			r.must(receiver.RejectMessage(r.ctx, r.expect(receiver, "doomed")[0], nil))
		}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := start(t, sandbox.Options{})
			r.queue("#DEAD_MSG_QUEUE", attrs{"respectTtlEnabled": true})
			r.queue("q", test.settings)
			m := message("q", "doomed")
			m.Header = &amqp.MessageHeader{TTL: test.ttl}
			r.must(r.send(r.relay, m))
			if test.consume != nil {
				test.consume(r, r.receiver("q", nil))
			}
			r.expect(r.receiver("#DEAD_MSG_QUEUE", nil), "doomed")
			r.equal("depth", r.depth("q"), 0)
		})
	}
}

func TestTTLAndPriorityOnlyWhenRespected(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("plain", nil, "t")
	r.queue("strict", attrs{"respectTtlEnabled": true, "respectMsgPriorityEnabled": true}, "t")
	for _, m := range []struct {
		body   string
		header *amqp.MessageHeader
	}{
		{"brief", &amqp.MessageHeader{TTL: time.Millisecond}},
		{"low", &amqp.MessageHeader{Priority: 3}},
		{"default", nil},
		{"nine", &amqp.MessageHeader{Priority: 9}},
		{"above nine", &amqp.MessageHeader{Priority: 200}},
	} {
		sent := message("topic://t", m.body)
		sent.Header = m.header
		r.must(r.send(r.relay, sent))
	}
	r.awaitDepth("strict", 4)
	r.expect(r.receiver("strict", nil), "nine", "above nine", "default", "low")
	r.expect(r.receiver("plain", nil), "brief", "low", "default", "nine", "above nine")
}

func TestAnAMQPConsumerGetsNoRedeliveryDelay(t *testing.T) {
	const hour = 3_600_000
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"redeliveryDelayEnabled": true, "redeliveryDelayInitialInterval": hour, "redeliveryDelayMaxInterval": hour, "maxDeliveredUnackedMsgsPerFlow": 1})
	r.publish("q", "first", "second")
	receiver := r.receiver("q", nil)
	r.must(receiver.ReleaseMessage(r.ctx, r.expect(receiver, "first")[0]))
	m := r.expect(receiver, "first")[0]
	r.must(receiver.AcceptMessage(r.ctx, m))
	r.expect(receiver, "second")
}

func TestSettleModes(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	r.publish("q", "1")
	second := r.receiver("q", &amqp.ReceiverOptions{SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()})
	r.must(second.AcceptMessage(r.ctx, r.expect(second, "1")[0]))
	r.equal("depth once the sandbox has settled", r.depth("q"), 0)
	r.must(second.Close(r.ctx))

	r.publish("q", "2")
	r.expect(r.receiver("q", &amqp.ReceiverOptions{RequestedSenderSettleMode: amqp.SenderSettleModeSettled.Ptr()}), "2")
	r.equal("depth after a pre-settled delivery", r.depth("q"), 0)
}

func TestDrain(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	r.publish("q", "1", "2")
	receiver := r.receiver("q", &amqp.ReceiverOptions{Credit: -1})
	r.must(receiver.IssueCredit(10))
	r.expect(receiver, "1", "2")
	r.must(receiver.DrainCredit(r.ctx, nil))
	r.publish("q", "3")
	r.equal("unacknowledged", r.get(monitorPath + "/queues/q")["txUnackedMsgCount"], 2)
}

func TestRefusedBinds(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("private", attrs{"permission": "no-access"})
	r.queue("readable", attrs{"permission": "read-only"})
	r.queue("shut", attrs{"egressEnabled": false})
	r.queue("single", attrs{"maxBindCount": 1, "permission": "no-access", "owner": "default"})
	r.receiver("single", nil)
	r.bindFails("private", nil, "amqp:unauthorized-access")
	r.bindFails("readable", nil, "amqp:unauthorized-access")
	r.bindFails("shut", nil, "Queue Shutdown")
	r.bindFails("single", nil, "Max Clients Exceeded")
	r.bindFails("bad*name", nil, "invalid name")
	r.bindFails("topic://a//b", nil, "empty level")
	r.bindFails("q", &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter("a = ")}}, "invalid selector: position 5")
	r.bindFails("q", &amqp.ReceiverOptions{SourceDistributionMode: amqp.SourceDistributionModeCopy}, "does not support browsing")

	r.receiver("queue://made", nil)
	r.equal("owner of a created queue", r.get(vpnPath + "/queues/made")["owner"], "default")
	r.ok("PATCH", vpnPath+"/clientProfiles/default", attrs{"allowGuaranteedEndpointCreateEnabled": false})
	r.bindFails("missing", nil, "amqp:not-found")
	r.bindFails("topic://a", nil, "Creation Not Allowed")
	r.ok("PATCH", vpnPath+"/clientProfiles/default", attrs{"maxAmqpLinkCount": 3})
	r.bindFails("made", nil, "allows 3 links")
}

func TestEgressPausesAndDeletionDetaches(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	receiver := r.receiver("q", nil)
	r.ok("PATCH", vpnPath+"/queues/q", attrs{"egressEnabled": false})
	r.publish("q", "1")
	r.equal("unacknowledged", r.get(monitorPath + "/queues/q")["txUnackedMsgCount"], 0)
	r.ok("PATCH", vpnPath+"/queues/q", attrs{"egressEnabled": true})
	r.expect(receiver, "1")
	r.ok("DELETE", vpnPath+"/queues/q", nil)
	_, err := receiver.Receive(r.ctx, nil)
	r.fails(err, "amqp:resource-deleted")
}

func TestTemporaryEndpointsEndWithTheirLink(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.ok("PATCH", vpnPath+"/clientProfiles/default", attrs{"rejectMsgToSenderOnNoSubscriptionMatchEnabled": true})
	subscriber := r.receiver("topic://a/*", nil)
	dynamic := r.receiver("", &amqp.ReceiverOptions{DynamicAddress: true})
	r.publish("topic://a/b", "broadcast")
	r.publish(dynamic.Address(), "reply")
	r.expect(subscriber, "broadcast")
	r.expect(dynamic, "reply")
	r.must(subscriber.Close(r.ctx))
	r.must(dynamic.Close(r.ctx))
	r.refused(r.try("topic://a/b", "x"), "No Subscription Match")
	r.refused(r.try(dynamic.Address(), "x"), "Queue Not Found")
}

func TestDurableTopicEndpoint(t *testing.T) {
	r := start(t, sandbox.Options{})
	const path = "/topicEndpoints/te"
	r.ok("PUT", vpnPath+path, attrs{"ingressEnabled": true, "egressEnabled": true, "permission": "consume"})
	durable := &amqp.ReceiverOptions{Name: "te", SourceDurability: amqp.DurabilityConfiguration, SourceExpiryPolicy: amqp.ExpiryPolicyNever}
	r.bindFails("topic://a", durable, "Permission Not Allowed")
	r.ok("PATCH", vpnPath+path, attrs{"permission": "modify-topic"})

	r.publish("topic://a", "too early")
	r.must(r.receiver("topic://a", durable).Close(r.ctx))
	r.equal("destinationTopic", r.get(monitorPath + path)["destinationTopic"], "a")
	r.publish("topic://a", "kept")
	receiver := r.receiver("dsub://a", &amqp.ReceiverOptions{Name: "te"})
	r.expect(receiver, "kept")
	r.must(receiver.Close(r.ctx))

	receiver = r.receiver("topic://b", durable)
	r.publish("topic://a", "old topic")
	r.publish("topic://b", "new topic")
	r.expect(receiver, "new topic")
}
