package findings

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// inspectDefaultExchange finds the bound queues whose publishers may well pass their bindings by.
//
// The table of frameworks knows of some. Other clients too declare a direct exchange for a
// queue, under the queue's name, and then publish by the default exchange all the same. They treat
// any other queue that is bound to that exchange alike. A key that is the queue's name is too common to be a sign.
func (in *inspector) inspectDefaultExchange(own map[string][]amqpside.Binding) {
	namesakes := map[string]bool{}
	for name, bindings := range own {
		for _, b := range bindings {
			if x, _ := in.plan.Source.Exchange(b.Source); x.Name == name && x.Type == amqpside.Direct {
				namesakes[name] = true
			}
		}
	}
	members := frameworks.Recognise(in.plan.Source).Queues
	for _, q := range in.plan.Queues {
		if q.Mode != mapper.Mirror {
			continue
		}
		if member := members[q.Name]; member.ByDefaultExchange {
			in.Add(DefaultExchangeLikely, queue(q.Name), "%s sends to queue %q by the default exchange", member.Framework.Name, q.Name)
			continue
		}
		for _, b := range own[q.Name] {
			if namesakes[b.Source] {
				in.Add(DefaultExchangeLikely, queue(q.Name), "queue %q is bound to the direct exchange %q with the key %q", q.Name, b.Source, b.RoutingKey)
				break
			}
		}
	}
}
