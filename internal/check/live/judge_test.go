package live

import (
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/mapper"
)

// A working bridge makes none of these mistakes, so no end-to-end test shows them.
func TestEachWayInWhichATwinCanDifferIsReported(t *testing.T) {
	probes := []probe.Probe{{RoutingKey: "a"}, {RoutingKey: "b"}, {RoutingKey: "c"}}
	messages := func(indexes ...int) (all []*amqpside.Message) {
		for _, i := range indexes {
			all = append(all, trip{i, viaBridge}.message(probes[i]))
		}
		return all
	}
	altered := func(change func(*amqpside.Message)) []*amqpside.Message {
		all := messages(0, 1)
		change(all[0])
		return all
	}
	for name, test := range map[string]struct {
		twin []*amqpside.Message
		want kind
	}{
		"same":      {messages(0, 1), ""},
		"lost":      {messages(0), kindMissing},
		"stray":     {messages(0, 1, 2), kindExtra},
		"duplicate": {messages(0, 1, 1), kindExtra},
		"swapped":   {messages(1, 0), kindReordered},
		"body":      {altered(func(m *amqpside.Message) { m.Body = append(m.Body, 0) }), kindAltered},
		"key":       {altered(func(m *amqpside.Message) { m.RoutingKey = "z" }), kindAltered},
		"property":  {altered(func(m *amqpside.Message) { m.AppID = "" }), kindAltered},
		"header":    {altered(func(m *amqpside.Message) { m.Headers = amqpside.Table{"h": nil} }), kindAltered},
	} {
		c := &comparison{plan: new(mapper.VhostPlan), seen: &observation{probes: probes}}
		c.compareForwarded(c.sortByWay(messages(0, 1))[viaBridge], c.sortByWay(test.twin)[viaBridge])
		var got kind
		if len(c.Problems) > 0 {
			got = c.Problems[0].Kind
		}
		if got != test.want {
			t.Errorf("%s: got %+v, want %q", name, c.Problems, test.want)
		}
	}
}
