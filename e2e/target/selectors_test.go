//go:build e2e

package target

import (
	"testing"

	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

var wanted = map[string]any{"kind": "wanted"}

func (r *rig) addTopicEndpoint(selector string) amqp10.Source {
	r.t.Helper()
	r.create(topicEndpoints, "te", semp.Object{"permission": "modify-topic", "maxBindCount": int64(1000)})
	return amqp10.Source{Name: r.name("te"), Topic: r.name("a"), Selector: selector}
}

// subscribe binds once and leaves, as apply does.
func (r *rig) subscribe(source amqp10.Source) {
	r.t.Helper()
	conn, _ := r.bind(source, 0)
	conn.Close()
}

func TestTopicEndpointAttractsNothingBeforeItsFirstBind(t *testing.T) {
	r := newRig(t)
	source := r.addTopicEndpoint("")
	r.addQueue("keeps-the-topic-subscribed", nil, "a")
	r.publish("a")
	r.subscribe(source)
	r.send(r.topic("a"), labelled(marker, nil))
	r.assertLabels(r.readToMarker(source))
}

func TestTopicEndpointKeepsItsFilterWhenUnbound(t *testing.T) {
	r := newRig(t)
	source := r.addTopicEndpoint("kind = 'wanted'")
	r.addQueue("keeps-the-topic-subscribed", nil, "a")
	r.subscribe(source)
	r.send(r.topic("a"), labelled("no", map[string]any{"kind": "other"}))
	if usage := r.monitor(topicEndpoints, "te")["msgSpoolUsage"]; usage != int64(0) {
		t.Errorf("it spooled %v bytes that its selector does not match", usage)
	}
	r.send(r.topic("a"), labelled("yes", wanted))
	r.send(r.topic("a"), labelled(marker, wanted))
	r.assertLabels(r.readToMarker(source), "yes")
}

func TestMonitorShowsATopicEndpointsFilter(t *testing.T) {
	r := newRig(t)
	source := r.addTopicEndpoint("kind = 'it''s' AND (n = 1 OR m IS NOT NULL)")
	r.subscribe(source)
	if status := r.monitor(topicEndpoints, "te"); status["destinationTopic"] != source.Topic || status["selector"] != source.Selector {
		t.Errorf("it shows %q and %q, want %q and %q", status["destinationTopic"], status["selector"], source.Topic, source.Selector)
	}
}

func TestQueueSelectorLeavesTheRestQueued(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil)
	r.send(r.queue("q"), labelled("no", nil))
	r.send(r.queue("q"), labelled("yes", wanted))
	r.send(r.queue("q"), labelled(marker, wanted))
	r.assertLabels(r.readToMarker(amqp10.Source{Name: r.name("q"), Selector: "kind = 'wanted'"}), "yes")
	r.send(r.queue("q"), labelled(marker, nil))
	r.assertLabels(r.readToMarker(amqp10.Source{Name: r.name("q"), Selector: "kind IS NULL"}), "no")
}

func TestSelectorsFollowJMS(t *testing.T) {
	type properties = map[string]any
	for _, c := range []struct {
		selector  string
		hit, miss properties
	}{
		{"amqp_h_content_2Dtype = 'pdf'", properties{"amqp_h_content_2Dtype": "pdf"}, properties{"content-type": "pdf"}},
		{"amqp_h_ci = 'x'", properties{"amqp_h_ci": "x"}, properties{"ci": "x"}},
		{"kind = 'it''s é'", properties{"kind": "it's é"}, properties{"Kind": "it's é"}},
		{"n = 1", properties{"n": int8(1)}, properties{"n": "1"}},
		{"n = 2", properties{"n": 2.0}, properties{"n": 2.5}},
		{"ok = TRUE", properties{"ok": true}, properties{"ok": "true"}},
		{"n IS NOT NULL", properties{"n": ""}, nil},
		{"NOT n = 1", properties{"n": int64(2)}, nil},
	} {
		t.Run(c.selector, func(t *testing.T) {
			r := newRig(t)
			r.addQueue("q", nil)
			r.send(r.queue("q"), labelled("miss", c.miss))
			r.send(r.queue("q"), labelled("hit", c.hit))
			r.send(r.queue("q"), labelled(marker, properties{"last": true}))
			r.assertLabels(r.readToMarker(amqp10.Source{Name: r.name("q"), Selector: "(" + c.selector + ") OR last = TRUE"}), "hit")
		})
	}
}
