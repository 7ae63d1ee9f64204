package forwarding

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/topicside"
)

var start = time.Unix(1_000_000, 0)

func topicAddress(n int) Address {
	return Address{To: topicside.Destination{Name: fmt.Sprint("r/", n)}}
}

func queueAddress(name string) Address {
	return Address{To: topicside.Destination{Name: name, Queue: true}}
}

// request does what a relay does for one, and returns its queue.
func request(t *testing.T, table *Table, a Address, now time.Time) string {
	t.Helper()
	table.Declared(table.Queues(a)[0], now)
	queue := table.Request(a, OnRabbitMQ, now)
	if queue == "" {
		t.Fatalf("%v has no queue just after it was declared", a)
	}
	return queue
}

func TestWhenAForwardingQueueGoes(t *testing.T) {
	temporary, durable := queueAddress(topicside.TemporaryQueuePrefix+"v:router/1"), queueAddress("mine")
	for name, c := range map[string]struct {
		address           Address
		requests, replies int
		listed, inherited bool
		after             time.Duration
		goes, isRenewed   bool
	}{
		"gone and answered":               {address: temporary, requests: 2, replies: 2, goes: true},
		"gone, with a reply to count":     {address: temporary, requests: 2, replies: 1, after: time.Minute},
		"gone, and never answered":        {address: temporary, requests: 1, after: time.Hour, goes: true},
		"gone, from an earlier bridge":    {address: temporary, inherited: true, after: time.Hour, goes: true},
		"there, and answered":             {address: temporary, requests: 1, replies: 1, listed: true, after: time.Minute},
		"there for longer than the lease": {address: temporary, requests: 1, listed: true, after: 2 * Lease, isRenewed: true},
		"a durable queue may come back":   {address: durable, requests: 1, after: Lease / 2},
		"a topic that is owed a reply":    {address: topicAddress(1), requests: 1, after: Lease / 2},
		"a topic from an earlier bridge":  {address: topicAddress(1), inherited: true, after: Lease / 2},
		"a topic that is used again":      {address: topicAddress(1), requests: 2, replies: 2, after: Lease / 2},
		"a topic that may get more":       {address: topicAddress(1), requests: 1, replies: 1, after: time.Minute},
		"a topic that was used once":      {address: topicAddress(1), requests: 1, replies: 1, after: 2 * time.Hour, goes: true},
	} {
		t.Run(name, func(t *testing.T) {
			table := NewTable(OfBridge, MostQueues)
			queue := table.Queues(c.address)[0]
			if c.inherited {
				table.Adopt([]string{queue}, start)
			}
			for range c.requests {
				request(t, table, c.address, start)
			}
			for range c.replies {
				table.Replied(queue, start)
			}
			var listed []string
			if c.listed {
				listed = append(listed, c.address.To.Name)
			}
			table.Census(listed, start.Add(c.after))
			surplus, due := table.Review(start.Add(c.after))
			if slices.Contains(surplus, queue) != c.goes || slices.Contains(due, queue) != c.isRenewed {
				t.Errorf("the review removes %q and renews %q", surplus, due)
			}
		})
	}
}

func TestAListingSaysNothingOfLaterCallers(t *testing.T) {
	table := NewTable(OfBridge, MostQueues)
	table.Replied(request(t, table, queueAddress(topicside.TemporaryQueuePrefix+"1"), start), start)
	table.Census(nil, start.Add(-time.Second))
	if surplus, _ := table.Review(start); len(surplus) > 0 {
		t.Errorf("the review removes %q", surplus)
	}
}

func TestARequestSavesAQueueFromRemoval(t *testing.T) {
	table, a := NewTable(OfBridge, MostQueues), queueAddress(topicside.TemporaryQueuePrefix+"1")
	queue := request(t, table, a, start)
	table.Replied(queue, start)
	table.Census(nil, start)
	surplus, _ := table.Review(start)
	table.Request(a, OnRabbitMQ, start)
	if len(surplus) != 1 || table.Release(queue) {
		t.Errorf("the review chose %q, and the request did not keep it", surplus)
	}
	if table.Request(a, OnRabbitMQ, start.Add(trustFor)) != "" {
		t.Error("the queue is never declared again")
	}
}

func TestAnAddressForEachRequestLeavesFewQueues(t *testing.T) {
	table := NewTable(OfBridge, MostQueues)
	owed := request(t, table, topicAddress(-1), start)
	var spent []string
	for n := range mostSpent + 3 {
		now := start.Add(time.Duration(n) * time.Millisecond)
		spent = append(spent, request(t, table, topicAddress(n), now))
		table.Replied(spent[n], now)
	}
	surplus, _ := table.Review(start.Add(time.Second))
	if !slices.Equal(slices.Sorted(slices.Values(surplus)), slices.Sorted(slices.Values(spent[:3]))) {
		t.Errorf("the review removes %q, want the oldest three that are answered, and not %s", surplus, owed)
	}
}

func TestAFullTableKeepsWhatIsOwed(t *testing.T) {
	table := NewTable(OfBridge, 2)
	table.Adopt(table.Queues(topicAddress(0))[:1], start)
	request(t, table, topicAddress(1), start)
	if _, room := table.MakeRoom(topicAddress(2)); !room {
		t.Error("an earlier bridge's queue takes up room")
	}
	second := request(t, table, topicAddress(2), start)
	if evicted, room := table.MakeRoom(topicAddress(3)); room {
		t.Errorf("room was made by evicting %q", evicted)
	}
	if evicted, room := table.MakeRoom(topicAddress(1)); !room || evicted != "" {
		t.Errorf("an address in use has room %t, by evicting %q", room, evicted)
	}
	table.Replied(second, start)
	if evicted, room := table.MakeRoom(topicAddress(3)); !room || evicted != second {
		t.Errorf("room is %t by evicting %q, want the one that is answered", room, evicted)
	}
}

func TestRequestsThatTheTargetAnswersOweNothing(t *testing.T) {
	table := NewTable(OfBridge, mostSpent+1)
	for n := range mostSpent + 1 {
		a, now := topicAddress(n), start.Add(time.Duration(n)*time.Millisecond)
		table.Declared(table.Queues(a)[0], now)
		table.Request(a, OnTarget, now)
	}
	if surplus, _ := table.Review(start.Add(time.Minute)); len(surplus) > 0 {
		t.Errorf("the review removes %q, which a server on RabbitMQ may yet answer", surplus)
	}
	if evicted, room := table.MakeRoom(topicAddress(-1)); !room || evicted != table.Queues(topicAddress(0))[0] {
		t.Errorf("room is %t by evicting %q, want the oldest", room, evicted)
	}
	if surplus, _ := table.Review(start.Add(2 * keepSpent)); len(surplus) != mostSpent {
		t.Errorf("the review removes %d queues, want all %d", len(surplus), mostSpent)
	}
}

func TestUnansweredTopicsLeaveRoomForCallersWithQueues(t *testing.T) {
	table := NewTable(OfBridge, 1)
	request(t, table, topicAddress(1), start)
	if evicted, room := table.MakeRoom(queueAddress("mine")); !room || evicted != "" {
		t.Errorf("room is %t by evicting %q", room, evicted)
	}
}

func TestDurableQueuesHaveALowerBoundOfTheirOwn(t *testing.T) {
	table := NewTable(OfBridge, MostQueues)
	for n := range mostReplicated {
		request(t, table, queueAddress(fmt.Sprint("q", n)), start)
	}
	if evicted, room := table.MakeRoom(queueAddress("another")); room {
		t.Errorf("room was made by evicting %q", evicted)
	}
	if evicted, room := table.MakeRoom(queueAddress(topicside.TemporaryQueuePrefix + "1")); !room || evicted != "" {
		t.Errorf("a temporary queue has room %t, by evicting %q", room, evicted)
	}
}

func TestATemporaryQueueThatIsMadeAgainKeepsItsWayBack(t *testing.T) {
	table, a := NewTable(OfBridge, MostQueues), queueAddress(topicside.TemporaryQueuePrefix+"named")
	request(t, table, a, start)
	table.Census(nil, start)
	request(t, table, a, start.Add(time.Second))
	if surplus, _ := table.Review(start.Add(2 * lateReplies)); len(surplus) > 0 || !table.WantsCensus() {
		t.Errorf("the review removes %q, and no census is to look for the caller", surplus)
	}
}
