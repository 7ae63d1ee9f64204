package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// inspectVersion finds what depends on RabbitMQ's version.
func (in *inspector) inspectVersion() {
	v := in.plan.Source
	note := func(about Object, what string) {
		in.Add(versionDifference, about, "%s %q %s (planned for: %s)", about.Kind, about.Name, what, cmp.Or(v.BrokerVersion, "the newest"))
	}
	isNumber := func(c amqpside.Condition) bool {
		_, integer := c.Value.(int64)
		_, float := c.Value.(float64)
		return integer || float
	}
	for _, x := range v.Exchanges {
		if x.RoutesAs() == amqpside.Headers && slices.ContainsFunc(in.bindingsFrom(x.Name), func(b amqpside.Binding) bool {
			return slices.ContainsFunc(b.HeadersMatch().Conditions, isNumber)
		}) {
			note(exchange(x.Name), "compares numbers: 1 equals 1.0 before 3.13, and 0.0 equals -0.0 before 4")
		}
	}
	for _, b := range in.plan.Tap {
		x, _ := v.Exchange(b.Source)
		switch _, ok := x.BindableKey(b.RoutingKey); {
		case ok:
		case v.BrokerVersion == "" || v.OlderThan(4, 3):
			note(exchange(x.Name), fmt.Sprintf(`is bound with %q: from 4.3 on, the tap cannot copy a key with more than two "#"`, b.RoutingKey))
		default:
			in.Add(unbindableKey, exchange(x.Name), "the tap needs the key %q on exchange %q, which RabbitMQ %s refuses", b.RoutingKey, x.Name, v.BrokerVersion)
		}
	}
	for i, q := range in.plan.Queues {
		if q.Mode == mapper.Skip {
			continue
		}
		settings, quorum := in.plan.Router.Policies().Settings(v.Queues[i]), v.Queues[i].Type == amqpside.Quorum
		switch limit, limited := settings.Number("delivery-limit"); {
		case quorum && !limited:
			note(queue(q.Name), "sets no delivery limit: from 4 on it gives up after 20 redeliveries, and before that never")
		case quorum && limit < 0:
			note(queue(q.Name), "has a negative delivery limit: that means none on 4, while 3.10 drops a message at its first requeue")
		}
	}
}
