package assumptions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const fixByTrace = "Go by reconcile --trace, which compares the messages themselves."

var management = []assumption{{
	id:          "delete-messages",
	claim:       "The action deleteMsgs empties a queue",
	try:         tryDeleteMessages,
	consequence: "cutover waits in vain for a mirrored twin's copies to go.",
	fix:         "Empty each twin by hand when cutover waits for it.",
}, {
	id:          "monitor-shows-depth",
	claim:       "collections.msgs.count is a queue's depth, and msgSpoolUsage is 0 only when it is empty",
	try:         tryMonitorShowsDepth,
	consequence: "Depths are wrong, so cutover and status may take a twin that holds messages for empty.",
	fix:         fixReport,
}, {
	id:          "monitor-shows-consumers",
	claim:       "txFlows lists a queue's consumers while they are bound, and bindCount, if shown, counts them",
	try:         tryMonitorShowsConsumers,
	consequence: "cutover and status cannot tell whether a twin has consumers.",
	fix:         "See for yourself which consumers are bound before each cut-over.",
}, {
	id:          "spooled-count",
	claim:       "spooledMsgCount is cumulative, and counts each copy once, by topic or by name, and none that was refused; lastSpooledMsgId rises with it",
	try:         trySpooledCount,
	reliance:    noPlan,
	consequence: "The bridge does not depend on it, but the receipts of reconcile are wrong.",
	fix:         fixByTrace,
}, {
	id:          "endpoint-spooled-count",
	claim:       "A topic endpoint's spooledMsgCount is cumulative, and counts only what its selector matches",
	try:         tryEndpointSpooledCount,
	reliance:    noPlan,
	consequence: "The bridge does not depend on it, but the receipts of reconcile are wrong for topic endpoints.",
	fix:         fixByTrace,
}, {
	id:          "semp-codes",
	claim:       "SEMP's error code 6 means missing, and 10 existing",
	try:         trySEMPCodes,
	consequence: "apply fails where it should create something, or carry on.",
	fix:         "If a proxy stands before SEMP, have it pass error bodies on unchanged. Otherwise provision with plan --format terraform.",
}, {
	id:          "subscriptions-as-written",
	claim:       "Subscriptions are listed as written, and deleted by their escaped text",
	try:         trySubscriptionsAsWritten,
	consequence: "apply never settles or cannot prune, and cutover cannot unsubscribe a twin.",
	fix:         "If a proxy stands before SEMP, have it pass paths on without decoding them. Otherwise attach the output of doctor --format json to a bug report.",
}}

func (t *trial) awaitEmpty(kind *target.Kind, short string) {
	t.await(func() string {
		if used := number(t.monitor(kind, short), "msgSpoolUsage"); used > 0 {
			return fmt.Sprintf("the %s still holds %d bytes", kind.Name, used)
		}
		return ""
	})
}

func tryDeleteMessages(t *trial) {
	t.addQueue("q", nil, "a")
	t.publish("a", "a")
	if !t.over() {
		t.did("delete a queue's messages", t.client.Do(t.ctx, t.queuePath(semp.Action, "q").Join("deleteMsgs")))
	}
	t.awaitEmpty(target.Queue, "q")
	t.expect("a consumer afterwards", t.take("q"))
}

func tryMonitorShowsDepth(t *trial) {
	awaitDepth := func(want int) {
		t.await(func() string {
			used := number(t.monitor(target.Queue, "q"), "msgSpoolUsage")
			depth, err := t.client.Depth(t.ctx, t.queuePath(semp.Monitor, "q"))
			switch {
			case err != nil: // the same request has just been answered, so it is the count that is missing
				return err.Error()
			case depth != want || (used > 0) != (want > 0):
				return fmt.Sprintf("a queue with %d messages shows a count of %d, and %d bytes", want, depth, used)
			}
			return ""
		})
	}
	t.addQueue("q", nil, "a")
	t.publish("a", "a", "a")
	// One that a consumer holds still counts.
	c := t.bind(t.source("q"), 1)
	d := t.receiveOne(c)
	awaitDepth(3)
	if !t.over() {
		t.did("accept a message", c.link.Accept(t.ctx, d))
	}
	t.leave(c)
	t.take("q")
	awaitDepth(0)
}

func tryMonitorShowsConsumers(t *trial) {
	awaitConsumers := func(want int) {
		t.await(func() string {
			if flows := t.list("a queue's consumers", t.queuePath(semp.Monitor, "q").Join("txFlows")); len(flows) != want {
				return fmt.Sprintf("it lists %d consumers of a queue that has %d", len(flows), want)
			}
			if count, shown := t.monitor(target.Queue, "q")["bindCount"].(int64); shown && count != int64(want) {
				return fmt.Sprintf("bindCount is %d for a queue with %d consumers", count, want)
			}
			return ""
		})
	}
	t.addQueue("q", nil)
	c := t.bind(t.source("q"), 1)
	awaitConsumers(1)
	t.leave(c)
	awaitConsumers(0)
}

// awaitSpooled returns the endpoint's lastSpooledMsgId.
func (t *trial) awaitSpooled(kind *target.Kind, short string, want int64, after string) (lastID int64) {
	t.await(func() string {
		status := t.monitor(kind, short)
		lastID = number(status, "lastSpooledMsgId")
		switch got, shown := status["spooledMsgCount"].(int64); {
		case !shown:
			return "the monitor API shows no spooledMsgCount"
		case got != want:
			return fmt.Sprintf("it is %d after %s, and should be %d", got, after, want)
		}
		return ""
	})
	return lastID
}

func trySpooledCount(t *trial) {
	t.addQueue("q", nil, "a")
	t.addQueue("narrow", narrow, "a")
	t.needRefusal(!t.offerUnwelcome(t.topic("a"), wide).accepted, "oversize-refused")
	t.publish("a", "a")
	t.send(t.queue("q"), labelled("by name", nil))
	earlier := t.awaitSpooled(target.Queue, "q", 3, "a refusal, two messages by topic and one by name")
	t.crashConsumer("q")
	t.take("q")
	t.awaitEmpty(target.Queue, "q") // until then, a depth would pass for the count
	later := t.awaitSpooled(target.Queue, "q", 4, "a fourth message, a redelivery, and consuming them all")
	if later <= earlier {
		t.fail("lastSpooledMsgId went from %d to %d with a new message", earlier, later)
	}
}

func tryEndpointSpooledCount(t *trial) {
	c := t.bind(t.addTopicEndpoint(selectWanted), readAhead)
	t.send(t.topic("a"), labelled("unwanted", nil))
	t.send(t.topic("a"), labelled("wanted", wanted))
	t.send(t.topic("a"), labelled(marker, wanted))
	t.readSelected(c)
	t.awaitEmpty(target.TopicEndpoint, "te")
	t.awaitSpooled(target.TopicEndpoint, "te", 2, "consuming the two of three messages that match")
}

func trySEMPCodes(t *trial) {
	expectCode := func(doing string, err error, want semp.Code) {
		switch {
		case semp.Is(err, want):
		case err == nil:
			t.fail("it was possible to %s", doing)
		case semp.Is(err, semp.CodeUnauthorized), semp.Is(err, semp.CodeLimitReached), !fromHTTP(err):
			t.did(doing, err)
		default:
			t.fail("the attempt to %s gave no code %d: %v", doing, want, err)
		}
	}
	t.addQueue("q", nil)
	if t.over() {
		return
	}
	_, err := t.client.Get(t.ctx, t.queuePath(semp.Config, "missing"))
	expectCode("read a missing queue", err, semp.CodeNotFound)
	again := semp.Object{target.Queue.IDs[0]: t.name("q"), "maxMsgSpoolUsage": int64(1)}
	// Not cut short, since it could otherwise overtake the queue's removal.
	ctx, cancel := retry.WithGrace(t.ctx, t.scratch.grace)
	defer cancel()
	expectCode("create a queue twice", t.client.Create(ctx, t.vpn.path(semp.Config, target.Queue), again), semp.CodeAlreadyExists)
}

func fromHTTP(err error) bool {
	_, answered := errors.AsType[*semp.Error](err)
	return answered
}

func trySubscriptionsAsWritten(t *trial) {
	const kept, removed = "!a/%2F/*", "a/%2F x+,é/>"
	t.addQueue("q", nil, kept, removed)
	if t.over() {
		return
	}
	path := t.queuePath(semp.Config, "q").Join(target.Subscription.Collection, t.subscription(removed))
	err := t.client.Delete(t.ctx, path)
	if fromHTTP(err) && !semp.Is(err, semp.CodeUnauthorized) {
		t.fail("a subscription could not be deleted: %v", err)
	}
	t.did("delete a subscription", err)
	left := subscriptionTopics(t.list("a queue's subscriptions", t.subscriptionsOf("q")))
	if want := []string{t.subscription(kept)}; !slices.Equal(left, want) {
		t.fail("it lists %q, and should list %q", left, want)
	}
}
