package assumptions

import (
	"fmt"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const fixByBridge = `Set selector_by = "bridge" on those queues.`

var selectors = []assumption{{
	id:          "endpoint-starts-empty",
	claim:       "A topic endpoint attracts nothing before its first bind",
	try:         tryEndpointStartsEmpty,
	reliance:    topicEndpoints,
	consequence: "Twins start with messages that no selector chose.",
	fix:         fixByBridge,
}, {
	id:          "endpoint-keeps-filter",
	claim:       "A topic endpoint keeps its subscription, and filters on ingress, after the connection closes",
	try:         tryEndpointKeepsFilter,
	reliance:    topicEndpoints,
	consequence: "Twins lose messages, or fill up with others, while no consumer is bound.",
	fix:         fixByBridge,
}, {
	id:          "monitor-shows-filter",
	claim:       "The monitor API shows a topic endpoint's destinationTopic and selector as they were given",
	try:         tryMonitorShowsFilter,
	reliance:    topicEndpoints,
	consequence: "apply never sees the twins as done.",
	fix:         fixByBridge,
}, {
	id:          "queue-selector",
	claim:       "A queue honours the filter apache.org:selector-filter:string, and keeps the other messages",
	try:         tryQueueSelector,
	reliance:    consumerSelectors,
	consequence: "Consumers get messages that their bindings exclude.",
	fix:         fixByBridge,
}, {
	id:          "selectors-follow-jms",
	claim:       "Selectors read alias properties, and compare types and NULL as JMS does",
	try:         trySelectorsFollowJMS,
	reliance:    anySelectors,
	consequence: "Selectors choose other messages than the proof says.",
	fix:         fixByBridge,
}}

type properties = map[string]any

const selectWanted = "kind = 'wanted'"

var wanted = properties{"kind": "wanted"}

// addTopicEndpoint also gives its topic a subscriber, or the bridge's client profile might refuse it.
func (t *trial) addTopicEndpoint(selector string) amqp10.Source {
	t.addQueue("subscriber", nil, "a")
	t.addEndpoint(target.TopicEndpoint, "te", semp.Object{"permission": "modify-topic", "maxBindCount": int64(1000)})
	return amqp10.Source{Name: t.name("te"), Topic: t.topic("a").Name, Selector: selector}
}

// readSelected fails if the marker does not come, since its selector matches that.
func (t *trial) readSelected(c consumer) []*amqp10.Delivery {
	taken, ended := t.read(c)
	if !ended {
		t.fail("a message that matches %q did not come in %s", c.source.Selector, t.timing.answer)
	}
	t.leave(c)
	return taken
}

func (t *trial) takeFromTopicEndpoint(source amqp10.Source) []*amqp10.Delivery {
	c := t.bind(source, readAhead)
	t.send(t.topic("a"), labelled(marker, wanted))
	return t.readSelected(c)
}

func tryEndpointStartsEmpty(t *trial) {
	source := t.addTopicEndpoint(selectWanted)
	t.send(t.topic("a"), labelled("too soon", wanted))
	t.expect("its first consumer", t.takeFromTopicEndpoint(source))
}

func tryEndpointKeepsFilter(t *trial) {
	source := t.addTopicEndpoint(selectWanted)
	t.leave(t.bind(source, 0)) // as apply does
	t.send(t.topic("a"), labelled("unwanted", properties{"kind": "other"}))
	if used := number(t.monitor(target.TopicEndpoint, "te"), "msgSpoolUsage"); used != 0 {
		t.fail("it spooled %d bytes that its selector does not match", used)
	}
	t.send(t.topic("a"), labelled("wanted", wanted))
	t.expect("its next consumer", t.takeFromTopicEndpoint(source), "wanted")
}

func tryMonitorShowsFilter(t *trial) {
	source := t.addTopicEndpoint("kind = 'it''s' AND (n = 1 OR m IS NOT NULL)")
	t.leave(t.bind(source, 0))
	t.await(func() string {
		status := t.monitor(target.TopicEndpoint, "te")
		topic, selector := text(status, "destinationTopic"), text(status, "selector")
		if topic != source.Topic || selector != source.Selector {
			return fmt.Sprintf("it shows %q and %q for %q and %q", topic, selector, source.Topic, source.Selector)
		}
		return ""
	})
}

func (t *trial) selectFrom(queue, selector string) []*amqp10.Delivery {
	t.send(t.queue(queue), labelled(marker, wanted))
	return t.readSelected(t.bind(amqp10.Source{Name: t.name(queue), Selector: selector}, readAhead))
}

func tryQueueSelector(t *trial) {
	t.addQueue("q", nil)
	t.send(t.queue("q"), labelled("unwanted", properties{"kind": "other"}))
	t.send(t.queue("q"), labelled("wanted", wanted))
	t.expect("a consumer with a selector", t.selectFrom("q", selectWanted), "wanted")
	t.expect("the next consumer, without one,", t.take("q"), "unwanted")
}

// jmsCases has for each selector a message that it matches, and one that it nearly does.
var jmsCases = []struct {
	selector  string
	hit, miss properties
}{
	{"amqp_h_content_2Dtype = 'pdf'", properties{"amqp_h_content_2Dtype": "pdf"}, properties{"content-type": "pdf"}},
	{"amqp_h_ci = 'x'", properties{"amqp_h_ci": "x"}, properties{"ci": "x"}},
	{"sort = 'it''s é'", properties{"sort": "it's é"}, properties{"Sort": "it's é"}},
	{"n = 1", properties{"n": int8(1)}, properties{"n": "1"}},
	{"n = 2", properties{"n": 2.0}, properties{"n": 2.5}},
	{"ok = TRUE", properties{"ok": true}, properties{"ok": "true"}},
	{"n IS NOT NULL", properties{"n": ""}, nil},
	{"n IS NULL", nil, properties{"n": ""}},
	{"NOT n = 1", properties{"n": int64(2)}, nil},
}

func trySelectorsFollowJMS(t *trial) {
	t.addQueue("q", nil)
	for _, c := range jmsCases {
		hit, miss := fmt.Sprintf("hit %v", c.hit), fmt.Sprintf("miss %v", c.miss)
		t.send(t.queue("q"), labelled(miss, c.miss))
		t.send(t.queue("q"), labelled(hit, c.hit))
		t.expect("the selector "+c.selector, t.selectFrom("q", "("+c.selector+") OR "+selectWanted), hit)
		t.take("q")
	}
}
