package journal

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// reliance is how clients on the target may depend on an exchange's topics.
type reliance struct {
	// queues are cut over, so the exchange's producers may have moved too.
	queues  []string
	returns bool
	// tapped is set for extra tap keys, whose listeners cannot be seen.
	tapped bool
}

func (r reliance) exists() bool { return len(r.queues) > 0 || r.returns || r.tapped }

// reliances holds them by exchange, also for one that has been deleted.
func (p *Plan) reliances() map[string]reliance {
	all := map[string]reliance{}
	for exchange, queues := range feeding(p.Source, p.Router.Alternate, p.CutOver()) {
		all[exchange] = reliance{queues: queues}
	}
	for exchange, o := range p.Options.Exchanges {
		queues := sortedSet(all[exchange].queues, p.ReliedOn[exchange])
		all[exchange] = reliance{queues: queues, returns: o.Return, tapped: o.WidensTap()}
	}
	for _, c := range p.Confusions { // it has no topics to rely on
		delete(all, c.Exchange)
	}
	maps.DeleteFunc(all, func(exchange string, _ reliance) bool { return p.Options.Exchanges[exchange].NoTopics })
	return all
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// feeding gives, by exchange, those of the queues that its messages can reach.
func feeding(v *amqpside.Vhost, alternate func(exchange string) string, queues []string) map[string][]string {
	if len(queues) == 0 {
		return nil
	}
	ofQueue, ofExchange := reach.Graph[string]{}, reach.Graph[string]{}
	for _, b := range v.Bindings {
		if b.ToExchange {
			ofExchange.Add(b.Destination, b.Source)
		} else {
			ofQueue.Add(b.Destination, b.Source)
		}
	}
	for _, x := range v.Exchanges {
		if to := alternate(x.Name); to != "" {
			ofExchange.Add(to, x.Name)
		}
	}
	fed := map[string][]string{}
	for _, queue := range queues {
		for _, exchange := range ofExchange.From(ofQueue[queue]...) {
			fed[exchange] = append(fed[exchange], queue)
		}
	}
	return fed
}

// noteReliance fills in ReliedOn. A draining queue's bindings go with their exchange, or for a
// moment when an application starts, and that must not be a stale config's chance.
func (m *merge) noteReliance() error {
	templated := maps.Clone(m.inputs.Options.Exchanges)
	maps.DeleteFunc(templated, func(_ string, o mapper.ExchangeOptions) bool { return o.TopicTemplate == "" })
	next := &Plan{Inputs: m.inputs}
	m.inputs.ReliedOn = map[string][]string{}
	if len(templated) == 0 {
		return nil
	}
	policies, err := amqpside.NewResolver(&m.topology)
	if err != nil {
		return err
	}
	alternate := func(exchange string) string {
		x, _ := m.topology.Exchange(exchange)
		return policies.Alternate(x)
	}
	fed := feeding(&m.topology, alternate, next.CutOver())
	for exchange := range templated {
		queues := slices.DeleteFunc(sortedSet(fed[exchange], m.relied()[exchange].queues), func(queue string) bool {
			stage, _ := next.Stage(queue)
			return stage == Mirrored || stage == Skipped
		})
		if len(queues) > 0 {
			m.inputs.ReliedOn[exchange] = queues
		}
	}
	return nil
}
