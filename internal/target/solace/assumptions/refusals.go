package assumptions

import (
	"fmt"
	"strconv"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

var refusals = []assumption{{
	id:          "full-refuses",
	claim:       "A full queue refuses, and takes the message once it has room",
	try:         tryFullRefuses,
	consequence: "Messages for a full twin are lost or parked, or hold up all others, instead of waiting on RabbitMQ.",
	fix:         "Give every twin a quota that it will never reach, alert on its use, and attach the output of doctor --format json to a bug report.",
}, {
	id:          "full-refuses-for-all",
	claim:       "When one queue is full, no queue gets the message",
	try:         tryFullRefusesForAll,
	consequence: "When a twin fills up, the others on its topics get what was in flight twice.",
	fix:         "Keep twins from filling up, or see that their consumers bear duplicates.",
}, {
	id:          "missing-refuses",
	claim:       "A send to a missing queue is refused",
	try:         tryMissingRefuses,
	consequence: "What is sent by name to a deleted twin is lost.",
	fix:         "Run the bridge with SEMP, let nobody delete twins, and run reconcile before each cut-over.",
}, {
	id:          "missing-refuses-watched",
	claim:       "A send to a missing queue is refused even while another queue subscribes to its #P2P/QUE/ topic",
	try:         tryMissingRefusesWatched,
	reliance:    watchedNames,
	consequence: "What is sent by name to a deleted twin is lost while the return queue, or tail, subscribes to it.",
	fix:         "Let nobody delete twins while the bridge runs, and run reconcile before each cut-over.",
}, {
	id:          "shut-refuses",
	claim:       "A queue with ingress off refuses, and takes the message once it is on",
	try:         func(t *trial) { tryShutRefuses(t, labelled("persistent", nil)) },
	consequence: "Messages for a twin are lost or parked while its ingress is off.",
	fix:         "Stop the bridge before you turn a twin's ingress off, or change a setting that does.",
}, {
	id:          "oversize-refused",
	claim:       "A message over a queue's maxMsgSize is refused",
	try:         tryOversizeRefused,
	consequence: "Messages that are too large for a twin are lost instead of parked.",
	fix:         "Keep RabbitMQ's max_message_size below every twin's maxMsgSize.",
}, {
	id:          "non-persistent-refused",
	claim:       "Non-persistent messages are refused as persistent ones are",
	try:         func(t *trial) { tryShutRefuses(t, &topicside.Message{Body: []byte("non-persistent")}) },
	consequence: "Non-persistent messages are lost when a twin cannot take them.",
	fix:         "Publish what must not be lost with delivery_mode 2.",
}, {
	id:          "link-survives",
	claim:       "A link outlives the refusal of a message",
	try:         tryLinkSurvives,
	consequence: "Every refusal costs a reconnection, and may duplicate what was in flight.",
	fix:         "Keep twins from filling up, or see that their consumers bear duplicates.",
}, {
	id:          "never-drops",
	claim:       "A queue that never rejects to the sender drops its own copy when shut, full or too narrow, and no publisher waits or fails",
	try:         tryNeverDrops,
	reliance:    noPlan,
	consequence: "The bridge does not depend on it, but tail and reconcile --trace could hold up publishers.",
	fix:         "Do not use tail or reconcile --trace on this broker.",
}, {
	id:          "monitor-shows-full",
	claim:       "The monitor API shows a queue's and a VPN's limits, and their use in bytes",
	try:         tryMonitorShowsFull,
	consequence: "A full twin's copies are parked one by one, instead of waiting.",
	fix:         "Keep twins from filling up, and run parked replay if one did.",
}}

// roomy is the quota of a queue that takes all that a trial may send.
var roomy = semp.Object{"maxMsgSpoolUsage": int64(3)}

// narrow is a queue's limit on the size of a message, and wide a message over it.
var (
	narrow = semp.Object{"maxMsgSize": int64(1000)}
	wide   = padded("wide", 2000)
)

// expectRefusedForNow fails also on a refusal that the bridge takes for a lasting one.
func (t *trial) expectRefusedForNow(r reply, otherwise string) {
	switch {
	case r.accepted:
		t.fail("%s", otherwise)
	case r.refusal != nil && r.refusal.Kind != topicside.Transient:
		t.fail("the refusal says that sending again cannot help: %v", r.refusal)
	}
}

// needRefusal is for a trial that builds on what another is about.
func (t *trial) needRefusal(refused bool, other string) {
	if !refused {
		t.end(notChecked("Mend "+other+" first.", "the broker refused nothing: see %s", other))
	}
}

func tryFullRefuses(t *trial) {
	t.needRoom()
	t.addQueue("q", nil, "a")
	t.addQueue("other", nil, plain)
	accepted, last := t.fill("a")
	t.expectRefusedForNow(last, fmt.Sprintf("a queue of 1 MB accepted %d bytes, and refused nothing", len(accepted)*bulk))
	t.update(t.queuePath(semp.Config, "q"), roomy)
	t.sendAtIssue("a message for the queue once it had room", t.topic("a"), padded("again", bulk))
	t.expect("the queue", t.take("q"), append(accepted, "again")...)
}

func tryFullRefusesForAll(t *trial) {
	t.needRoom()
	t.addQueue("small", nil, "a")
	t.addQueue("roomy", roomy, "a")
	accepted, last := t.fill("a")
	t.needRefusal(!last.accepted, "full-refuses")
	t.expect("a queue beside the full one", t.take("roomy"), accepted...)
}

func tryMissingRefuses(t *trial) {
	if t.offerUnwelcome(t.queue("q"), labelled("too soon", nil)).accepted {
		t.fail("a message for a queue that does not exist was accepted")
	}
	// Nothing else was in its way.
	t.addQueue("q", nil)
	t.send(t.queue("q"), labelled("in time", nil))
}

func tryMissingRefusesWatched(t *trial) {
	t.addQueue("watcher", nil)
	t.subscribe("watcher", topicside.QueueTopicPrefix+t.name("q"))
	tryMissingRefuses(t)
}

func tryShutRefuses(t *trial, m *topicside.Message) {
	t.addQueue("q", semp.Object{target.IngressEnabled: false}, "a")
	t.expectRefusedForNow(t.offerUnwelcome(t.topic("a"), m), fmt.Sprintf("a %s message for a queue with ingress off was accepted", labelOf(m)))
	t.update(t.queuePath(semp.Config, "q"), semp.Object{target.IngressEnabled: true})
	t.send(t.topic("a"), m)
}

func tryOversizeRefused(t *trial) {
	t.addQueue("q", narrow, "a")
	t.publish("a")
	if t.offerUnwelcome(t.topic("a"), wide).accepted {
		t.fail("a queue for messages of 1000 bytes accepted one of %d", len(wide.Body))
	}
}

// tryLinkSurvives has a message refused for each cause that takes no filling.
func tryLinkSurvives(t *trial) {
	t.addQueue("narrow", narrow)
	t.addQueue("shut", semp.Object{target.IngressEnabled: false})
	t.send(t.queue("narrow"), labelled("before", nil))
	var refused bool
	// provoke returns why the link ended, if it did.
	provoke := func(queue string) error {
		r := t.offer(t.queue(queue), wide)
		if r.accepted || r.stalled {
			return nil
		}
		refused = true
		if t.publisher != nil {
			r = t.offer(t.queue("narrow"), labelled("after", nil))
		}
		if t.publisher != nil {
			return nil
		}
		return r.err
	}
	for _, queue := range []string{"missing", "shut", "narrow"} {
		if provoke(queue) == nil {
			continue
		}
		// Once may have been the network.
		if err := provoke(queue); err != nil {
			t.fail("the link ended after a message for a %s queue: %v", queue, err)
		}
	}
	t.needRefusal(refused, "missing-refuses")
}

func tryNeverDrops(t *trial) {
	t.needRoom()
	t.addQueue("twin", roomy, "a", plain)
	t.addQueue("watcher", semp.Object{target.DiscardBehaviour: "never", target.IngressEnabled: false, "maxMsgSize": int64(bulk + bulk/4)}, "a")
	t.subscribe("watcher", topicside.QueueTopicPrefix+t.name("twin"))
	sent := []string{"early", "wide"}
	t.sendAtIssue("a message for a shut subscriber that never rejects", t.topic("a"), labelled("early", nil))
	t.update(t.queuePath(semp.Config, "watcher"), semp.Object{target.IngressEnabled: true})
	t.sendAtIssue("a message too large for a subscriber that never rejects", t.topic("a"), padded("wide", bulk+bulk/2))
	for i := range overfill {
		to := t.topic("a")
		if i == overfill-1 {
			to = t.queue("twin")
		}
		sent = append(sent, strconv.Itoa(i))
		t.sendAtIssue("a message for a full subscriber that never rejects", to, padded(strconv.Itoa(i), bulk))
	}
	t.expect("the queue beside it", t.take("twin"), sent...)
	if used := number(t.monitor(target.Queue, "watcher"), "msgSpoolUsage"); used > megabyte+bulk {
		t.fail("it holds %d bytes, with a quota of 1 MB", used)
	}
}

func tryMonitorShowsFull(t *trial) {
	const largest = int64(bulk + bulk/2)
	t.needRoom()
	t.addQueue("q", semp.Object{"maxMsgSize": largest}, "a")
	_, last := t.fill("a")
	t.needRefusal(!last.accepted, "full-refuses")
	t.await(func() string {
		queue := t.monitor(target.Queue, "q")
		used := number(queue, "msgSpoolUsage")
		// The bridge allows a twentieth for what a message takes beside its body.
		looksFull := used+bulk+megabyte/20 > megabyte
		if !looksFull || queue["maxMsgSpoolUsage"] != int64(1) || queue["maxMsgSize"] != largest || queue[target.IngressEnabled] != true {
			return fmt.Sprintf("a full queue of 1 MB, for messages of %d bytes, shows msgSpoolUsage %v, maxMsgSpoolUsage %v, maxMsgSize %v and ingressEnabled %v",
				largest, queue["msgSpoolUsage"], queue["maxMsgSpoolUsage"], queue["maxMsgSize"], queue[target.IngressEnabled])
		}
		if all := number(t.get("the Message VPN", t.vpn.in(semp.Monitor)), "msgSpoolUsage"); all < used {
			return fmt.Sprintf("a queue holds %d bytes, and its Message VPN shows msgSpoolUsage %d", used, all)
		}
		return ""
	})
}
