package assumptions

import (
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

const fixByName = `Take those queues no further than mode = "drain", in which a twin has no subscriptions and is fed by name.`

var routing = []assumption{{
	id:          "exception-wins",
	claim:       "A ! exception beats every subscription of its queue, in any order, and affects no other queue",
	try:         tryExceptions,
	reliance:    exceptions,
	consequence: "Twins get messages that their queues do not.",
	fix: "Have an administrator switch subscription exceptions on, which takes a restart of the broker. " +
		`Until then, take those queues no further than mode = "drain".`,
}, {
	id:          "one-copy",
	claim:       "Overlapping subscriptions give a queue one copy",
	try:         tryOneCopy,
	reliance:    overlaps,
	consequence: "Twins get some messages twice.",
	fix:         fixByName,
}, {
	id:          "wildcards",
	claim:       "* matches one level, and > one or more",
	try:         tryWildcards,
	reliance:    wildcards,
	consequence: "Twins get other messages than the plan and the proof say.",
	fix:         fixByName,
}, {
	id:          "prefix-wildcards",
	claim:       "A level such as p*, %* or =* matches the levels that start so",
	try:         tryPrefixWildcards,
	reliance:    prefixWildcards,
	consequence: "Twins whose bindings ask only that a header be present get other messages than the plan and the proof say.",
	fix:         fixByName,
}, {
	id:          "leading-wildcard",
	claim:       "A first level of * does not match what is sent to another queue by name",
	try:         tryLeadingWildcard,
	reliance:    leadingWildcards,
	consequence: "Twins get copies of what is sent to others by name.",
	fix:         "Start each topic template with a fixed level, or set a root in the naming block.",
}, {
	id:          "literal-levels",
	claim:       "% and %XX levels, spaces and non-ASCII text are literal in an AMQP address",
	try:         tryLiteralLevels,
	consequence: "Messages whose keys have empty words or special characters are lost or misrouted.",
	fix:         `If publishers use such keys, take no queue further than mode = "drain", in which a twin is fed by name.`,
}, {
	id:          "longest-topic",
	claim:       "A topic of 250 bytes is carried: topic:// does not count",
	try:         tryLongestTopic,
	consequence: "Messages with the longest keys are refused or misrouted.",
	fix:         `If topics can be over 240 bytes long, take no queue further than mode = "drain", in which a twin is fed by name.`,
}, {
	id:          "by-name",
	claim:       "A send by name reaches that queue alone, whatever it subscribes to",
	try:         tryByName,
	consequence: "Drained messages, and those that no subscription can select, are lost or reach other queues too.",
	fix:         fixReport,
}, {
	id:          "queue-topic",
	claim:       "A queue that subscribes to #P2P/QUE/q gets a copy of what is sent to q by name, addressed to q",
	try:         tryQueueTopic,
	reliance:    returnedNames,
	consequence: "Replies from the target do not reach RabbitMQ, and tail and reconcile --trace miss sends by name.",
	fix:         "Move each requester together with its responder.",
}, {
	id:          "reply-topic",
	claim:       "A reply to a reply-to under #P2P/, with or without topic://, reaches a queue that subscribes there and that only the bridge may read",
	try:         tryReplyTopic,
	reliance:    replies,
	consequence: "Callers on RabbitMQ get no replies from the target.",
	fix:         "Do not set replies = true, and move each requester together with its responder.",
}, {
	id:          "temporary-queue",
	claim:       "A temporary queue gets what is sent to its name under #P2P/QTMP/, and the monitor API lists it",
	try:         tryTemporaryQueue,
	reliance:    replies,
	consequence: "Callers on the target that use temporary queues get no replies from RabbitMQ, or are taken for gone.",
	fix:         "Give those callers a reply topic or a durable queue.",
}, {
	id:          "order",
	claim:       "One link keeps order across sends by topic and by name, persistent or not",
	try:         tryOrder,
	consequence: "Twins get messages out of order.",
	fix:         "Move only the consumers that do not depend on order, and attach the output of doctor --format json to a bug report.",
}}

func tryExceptions(t *trial) {
	t.addQueue("first", nil, "!a/no/*", "a/*/*", "a/no/exact")
	t.addQueue("last", nil, "a/*/*", "a/no/exact", "!a/n*/*")
	t.addQueue("other", nil, "a/*/*")
	t.publish("a/no/exact", "a/no/x", "a/yes/x")
	t.expect("a queue with the exception a/no/* as its first subscription", t.take("first"), "a/yes/x")
	t.expect("a queue with the exception a/n*/* as its last subscription", t.take("last"), "a/yes/x")
	t.expect("a queue without the exception", t.take("other"), "a/no/exact", "a/no/x", "a/yes/x")
}

func tryOneCopy(t *trial) {
	t.addQueue("q", nil, "a/b", "a/*", "*/b", "a/>")
	t.publish("a/b")
	t.expect("a queue with four matching subscriptions", t.take("q"), "a/b")
}

func tryWildcards(t *trial) {
	t.addQueue("one", nil, "a/*")
	t.addQueue("more", nil, "a/>")
	t.addQueue("none", nil, "a")
	t.publish("a", "a/b", "a/b/c")
	t.expect("a subscriber of a/*", t.take("one"), "a/b")
	t.expect("a subscriber of a/>", t.take("more"), "a/b", "a/b/c")
	t.expect("a subscriber of a", t.take("none"), "a")
}

func tryPrefixWildcards(t *trial) {
	t.addQueue("some", nil, "p*/a", "%*/a", "=*/a")
	t.addQueue("rest", nil, "P/a", "-/a") // some client profiles reject what nobody takes
	t.publish("p/a", "pdf/a", "%/a", "%2Dx/a", "=1/a", "P/a", "-/a")
	t.expect("a subscriber of p*/a, %*/a and =*/a", t.take("some"), "p/a", "pdf/a", "%/a", "%2Dx/a", "=1/a")
}

func tryLeadingWildcard(t *trial) {
	t.addQueue("q", nil)
	t.addQueue("other", nil)
	t.subscribe("other", "*/QUE/"+t.name("q"))
	t.send(t.queue("q"), labelled("by name", nil))
	t.expect("a subscriber of */QUE/ and the queue's name", t.take("other"))
}

func tryLiteralLevels(t *trial) {
	const odd = "a/x y+#.é"
	topics := []string{"a/%", "a/%2F", "a/%2A", "a/%41", "a/A", odd}
	// If anything is decoded, this queue loses one of its own or gains one of the others.
	chosen := []string{"a/%", "a/%2A", "a/%41", odd}
	t.addQueue("some", nil, chosen...)
	t.addQueue("all", nil, "a/*", plain)
	for _, topic := range topics {
		t.sendAtIssue("a message to "+topic, t.topic(topic), labelled(topic, nil))
	}
	t.expect("a subscriber of a/*", t.take("all"), topics...)
	t.expect("a queue that subscribes to four of six topics", t.take("some"), chosen...)
}

func tryLongestTopic(t *trial) {
	longest := strings.Repeat("x", topicside.MaxTopicBytes-len(t.topic("").Name))
	t.addQueue("q", nil, longest, plain)
	t.sendAtIssue("a topic of 250 bytes", t.topic(longest), labelled("longest", nil))
	t.expect("the subscriber of a topic of 250 bytes", t.take("q"), "longest")
}

func tryByName(t *trial) {
	namesAsTopics := t.name(">")
	t.addQueue("q", nil)
	t.subscribe("q", "!"+namesAsTopics)
	t.addQueue("bystander", nil)
	t.subscribe("bystander", namesAsTopics)
	t.send(t.queue("q"), labelled("by name", nil))
	t.expect("a queue that subscribes to the other's name", t.take("bystander"))
	// No marker can follow, if the exception keeps sends by name out.
	if t.receive(t.bind(t.source("q"), 1)) == nil {
		t.fail("a queue with an exception for its own name got nothing")
	}
}

func tryQueueTopic(t *trial) {
	t.addQueue("q", nil)
	t.addQueue("copy", nil)
	t.subscribe("copy", topicside.QueueTopicPrefix+t.name("q"))
	t.send(t.queue("q"), labelled("by name", nil))
	taken := t.take("copy")
	t.expect("the subscriber", taken, "by name")
	// The return path reads either form.
	ownTopic := topicside.Destination{Name: topicside.QueueTopicPrefix + t.name("q")}
	if !t.over() && taken[0].To != t.queue("q") && taken[0].To != ownTopic {
		t.fail("the copy says that it was sent to %q", taken[0].To.Name)
	}
}

func tryOrder(t *trial) {
	const count = 300
	t.addQueue("q", nil, "a")
	var receipts []topicside.Receipt
	for i := 0; i < count && t.maySend(t.topic("a")) && t.maySend(t.queue("q")); i++ {
		to := t.topic("a")
		if i%3 == 0 {
			to = t.queue("q")
		}
		m := labelled(strconv.Itoa(i), nil)
		m.Durable = i%2 == 0
		receipt, err := t.publisher.Send(t.ctx, to, m)
		t.did("send", err)
		receipts = append(receipts, receipt)
	}
	for i := 0; i < len(receipts) && !t.over(); i++ {
		t.did("send", receipts[i].Wait(t.ctx))
	}
	got := labelsOf(t.take("q"))
	for i, label := range got {
		if label != strconv.Itoa(i) {
			t.fail("message %.20s came where message %d should have", label, i)
		}
	}
	if len(got) != count {
		t.fail("%d of %d messages came", len(got), count)
	}
}
