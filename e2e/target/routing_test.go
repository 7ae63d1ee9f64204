//go:build e2e

package target

import (
	"strconv"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/topicside"
)

func TestExceptionBeatsEverySubscription(t *testing.T) {
	r := newRig(t)
	r.addQueue("first", nil, "!a/no/*", "a/>", "a/no/exact")
	r.addQueue("last", nil, "a/>", "a/no/exact", "!a/no/*")
	r.addQueue("other", nil, "a/>")
	r.publish("a/no/exact", "a/no/x", "a/yes")
	r.assertLabels(r.take("first"), "a/yes")
	r.assertLabels(r.take("last"), "a/yes")
	r.assertLabels(r.take("other"), "a/no/exact", "a/no/x", "a/yes")
}

func TestOverlappingSubscriptionsGiveOneCopy(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a/b", "a/*", "*/b", "a/>")
	r.publish("a/b")
	r.assertLabels(r.take("q"), "a/b")
}

func TestWildcardsMatchWholeLevels(t *testing.T) {
	r := newRig(t)
	r.addQueue("one", nil, "a/*")
	r.addQueue("more", nil, "a/>")
	r.addQueue("none", nil, "a")
	r.publish("a", "a/b", "a/b/c")
	r.assertLabels(r.take("one"), "a/b")
	r.assertLabels(r.take("more"), "a/b", "a/b/c")
	r.assertLabels(r.take("none"), "a")
}

func TestEncodedLevelsAreLiteral(t *testing.T) {
	r := newRig(t)
	topics := []string{"a/%", "a/%2F", "a/%2A", "a/%41", "a/A", "a/x y+#.é"}
	r.addQueue("any", nil, "a/*")
	for i, topic := range topics {
		r.addQueue(strconv.Itoa(i), nil, topic)
	}
	r.publish(topics...)
	r.assertLabels(r.take("any"), topics...)
	for i, topic := range topics {
		r.assertLabels(r.take(strconv.Itoa(i)), topic)
	}
}

func TestLongestTopicIsCarried(t *testing.T) {
	r := newRig(t)
	longest := strings.Repeat("x", topicside.MaxTopicBytes-len(r.name("")))
	r.addQueue("q", nil, longest)
	r.publish(longest)
	r.assertLabels(r.take("q"), longest)
}

func TestASendByNameReachesOnlyItsQueue(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "!>")
	r.addQueue("bystander", nil, ">")
	r.send(r.queue("q"), labelled("straight", nil))
	r.assertLabels(r.take("q"), "straight")
	r.assertLabels(r.take("bystander"))
}

func TestOrderHoldsAcrossTopicAndQueueSends(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a")
	var labels []string
	var receipts []topicside.Receipt
	for i := range 500 {
		to := r.topic("a")
		if i%3 == 0 {
			to = r.queue("q")
		}
		m := labelled(strconv.Itoa(i), nil)
		m.Durable = i%2 == 0
		receipt, err := r.publisher.Send(r.ctx, to, m)
		r.check(err)
		labels, receipts = append(labels, string(m.Body)), append(receipts, receipt)
	}
	for _, receipt := range receipts {
		r.check(receipt.Wait(r.ctx))
	}
	r.assertLabels(r.take("q"), labels...)
}
