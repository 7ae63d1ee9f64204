package sandbox_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"golang.org/x/sync/errgroup"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

func TestAddressing(t *testing.T) {
	tests := []struct {
		name, target, capability, to string
		annotations                  amqp.Annotations
		want                         string
	}{
		{name: "relay to a topic", to: "topic://x", want: "subscriber"},
		{name: "relay to a queue", to: "queue://x", want: "x"},
		{name: "no prefix", to: "x", want: "x"},
		{name: "a queue's own topic", to: "topic://#P2P/QUE/x", want: "x"},
		{name: "a queue's own topic, bare", to: "#P2P/QUE/x", want: "x"},
		{name: "JMS annotation", to: "x", annotations: amqp.Annotations{"x-opt-jms-dest": int8(1)}, want: "subscriber"},
		{name: "target overrides to", target: "topic://x", to: "queue://x", want: "subscriber"},
		{name: "capability", target: "x", capability: "topic", want: "subscriber"},
		{name: "capability overrides prefix", target: "topic://x", capability: "queue", want: "x"},
		{name: "capability on the relay", capability: "topic", to: "x", want: "subscriber"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := start(t, sandbox.Options{})
			r.queue("x", nil)
			r.queue("subscriber", nil, "x")
			m := message(test.to, "hello")
			m.Annotations = test.annotations
			r.must(r.send(r.sender(test.target, &amqp.SenderOptions{TargetCapabilities: strings.Fields(test.capability)}), m))
			r.equal("depth of "+test.want, r.depth(test.want), 1)
			r.equal("copies", r.depth("x")+r.depth("subscriber"), 1)
		})
	}
}

func TestSubscriptions(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("overlap", nil, "a/>", "a/*", "a/b*")
	r.queue("except", nil, ">", "!a/c", "!#P2P/QUE/except")
	r.queue("tap", nil, "#P2P/QUE/except")
	queues := []string{"overlap", "except", "tap"}
	for _, step := range []struct {
		to     string
		depths []int
	}{
		{"topic://a/b", []int{1, 1, 0}},
		{"topic://a/c", []int{2, 1, 0}},
		{"topic://$SYS/a", []int{2, 1, 0}},
		{"queue://overlap", []int{3, 1, 0}},
		{"topic://#P2P/QUE/except", []int{3, 2, 1}},
		{"queue://except", []int{3, 3, 2}},
	} {
		r.publish(step.to, "hello")
		r.equal("depths after "+step.to, r.depths(queues...), step.depths)
	}
	r.ok("DELETE", vpnPath+"/queues/except/subscriptions/%21a%2Fc", nil)
	r.ok("DELETE", vpnPath+"/queues/overlap", nil)
	r.queue("overlap", nil)
	r.publish("topic://a/c", "hello")
	r.equal("depths after deletions", r.depths(queues...), []int{0, 4, 2})
}

func TestRejectionsLeaveTheLinkUsable(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"maxMsgSize": 100})
	r.publish("topic://nobody", "accepted and dropped")
	r.ok("PATCH", vpnPath+"/clientProfiles/default", attrs{"rejectMsgToSenderOnNoSubscriptionMatchEnabled": true})
	for to, text := range map[string]string{
		"topic://nobody":                      "503 No Subscription Match",
		"queue://missing":                     "400 Queue Not Found",
		"topic://#P2P/QUE/missing":            "400 Queue Not Found",
		"topic://":                            "Invalid Topic",
		"topic://a\x00":                       "Invalid Topic",
		"topic://" + strings.Repeat("x", 251): "Invalid Topic",
		"topic://" + strings.Repeat("/", 128): "Invalid Topic",
	} {
		r.refused(r.try(to, "x"), text)
	}
	r.fails(r.try("", "x"), "needs a to address")
	r.refused(r.try("q", strings.Repeat("x", 100)), "400 Document Is Too Large")
	r.publish("q", "small")
	r.equal("depth", r.depth("q"), 1)
}

func TestDiscardBehaviours(t *testing.T) {
	shut, full := attrs{"ingressEnabled": false}, attrs{"maxMsgSpoolUsage": 1}
	tests := []struct {
		behaviour string
		trouble   attrs
		rejection string
	}{
		{"never", shut, ""},
		{"never", full, ""},
		{"when-queue-enabled", shut, ""},
		{"when-queue-enabled", full, "503 Spool Over Quota"},
		{"always", shut, "503 Queue Shutdown"},
		{"always", full, "503 Spool Over Quota"},
	}
	for _, test := range tests {
		t.Run(fmt.Sprint(test.behaviour, test.trouble), func(t *testing.T) {
			r := start(t, sandbox.Options{})
			r.queue("healthy", nil, "t")
			r.queue("troubled", test.trouble, "t")
			r.ok("PATCH", vpnPath+"/queues/troubled", attrs{"rejectMsgToSenderOnDiscardBehavior": test.behaviour})
			err := r.try("topic://t", strings.Repeat("x", 1<<20))
			if test.rejection == "" {
				r.must(err)
				r.equal("depths", r.depths("healthy", "troubled"), []int{1, 0})
			} else {
				r.refused(err, test.rejection)
				r.equal("depths", r.depths("healthy", "troubled"), []int{0, 0})
			}
		})
	}
}

func TestPresettledSendsSkipOnlyTheRefusingQueue(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("healthy", nil, "t")
	r.queue("tiny", attrs{"maxMsgSize": 1}, "t")
	sender := r.sender("topic://t", &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeSettled.Ptr()})
	r.must(sender.Send(r.ctx, message("", "hello"), nil))
	r.awaitDepth("healthy", 1)
	r.equal("depth of tiny", r.depth("tiny"), 0)
}

func TestMaxBytesIsFreedByConsuming(t *testing.T) {
	r := start(t, sandbox.Options{MaxBytes: 25_000})
	r.queue("q", nil)
	body := strings.Repeat("x", 10_000)
	r.publish("q", body, body)
	r.refused(r.try("q", body), "503 Spool Over Quota")
	receiver := r.receiver("q", nil)
	r.must(receiver.AcceptMessage(r.ctx, r.expect(receiver, body)[0]))
	r.awaitDepth("q", 1)
	r.publish("q", body)
	r.ok("DELETE", vpnPath+"/queues/q", nil)
	r.queue("q", nil)
	r.publish("q", body, body)
}

func TestKeepNewest(t *testing.T) {
	r := start(t, sandbox.Options{KeepNewest: 3, MaxBytes: 25_000})
	r.queue("few", nil)
	r.publish("few", "1", "2", "3", "4", "5")
	r.expect(r.receiver("few", nil), "3", "4", "5")

	r.queue("idle", nil)
	r.queue("busy", nil)
	big := strings.Repeat("x", 10_000)
	r.publish("idle", big, big, big)
	r.equal("depth within MaxBytes", r.depth("idle"), 2)
	r.publish("busy", big)
	r.equal("depths after making room", r.depths("idle", "busy"), []int{1, 1})
}

func TestZeroQuotaKeepsTheLastMessage(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"maxMsgSpoolUsage": 0})
	r.publish("q", "1", "2", "3")
	r.equal("depth", r.depth("q"), 1)
	r.expect(r.receiver("q", nil), "3")
}

func TestLargestMessage(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"maxMsgSize": 30_000_000})
	body := bytes.Repeat([]byte(rand.Text()[:25]), 30_000_000/25)
	sender := r.sender("q", nil)
	r.refused(r.send(sender, amqp.NewMessage(body)), "400 Message Too Long")
	body = body[:len(body)-100]
	r.must(r.send(sender, amqp.NewMessage(body)))
	m, err := r.receiver("q", nil).Receive(r.ctx, nil)
	r.must(err)
	r.equal("body is intact", bytes.Equal(m.GetData(), body), true)
}

// pipeline publishes count messages without waiting for each outcome.
func (r *rig) pipeline(count int, next func(i int) *amqp.Message) error {
	receipts := make(chan amqp.SendReceipt, 1000)
	group, ctx := errgroup.WithContext(r.ctx)
	group.Go(func() error {
		defer close(receipts)
		for i := range count {
			receipt, err := r.relay.SendWithReceipt(ctx, next(i), nil)
			if err != nil {
				return err
			}
			select {
			case receipts <- receipt:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for receipt := range receipts {
			if err := r.outcome(receipt, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func TestStreamOutlastsCreditAndWindows(t *testing.T) {
	const count = 12_000
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	receiver := r.receiver("q", nil)
	published := make(chan error, 1)
	go func() {
		published <- r.pipeline(count, func(i int) *amqp.Message { return message("q", strconv.Itoa(i)) })
	}()
	for i := range count {
		r.must(receiver.AcceptMessage(r.ctx, r.expect(receiver, strconv.Itoa(i))[0]))
	}
	r.must(<-published)
	r.awaitDepth("q", 0)
}

// BenchmarkPublish includes the go-amqp client, which shares the process.
func BenchmarkPublish(b *testing.B) {
	const queues, subscriptionsEach = 1000, 100
	r := start(b, sandbox.Options{KeepNewest: 10})
	r.ctx = b.Context()
	for q := range queues {
		subscriptions := make([]string, subscriptionsEach)
		for s := range subscriptions {
			subscriptions[s] = fmt.Sprintf("orders/%d/*/%d/>", q, s)
		}
		r.queue(strconv.Itoa(q), nil, subscriptions...)
	}
	messages := make([]*amqp.Message, queues)
	for q := range messages {
		messages[q] = message(fmt.Sprintf("topic://orders/%d/eu/%d/new", q, q%subscriptionsEach), strings.Repeat("x", 1024))
	}
	b.Run("1KiB", func(b *testing.B) {
		if err := r.pipeline(b.N, func(i int) *amqp.Message { return messages[i%queues] }); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msg/s")
	})
}
