package journal

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

func isFleeting(q amqpside.Queue) bool { return q.AutoDelete || frameworks.Private(q) }

// dropFleeting leaves out what ends with its client, so that clients make no new version.
func (m *merge) dropFleeting() error {
	policies, err := amqpside.NewResolver(&m.topology)
	if err != nil {
		return err
	}
	m.dropFleetingQueues(policies)
	m.dropFleetingExchanges(policies)
	return nil
}

// dropFleetingQueues keeps those that have a twin, or hold back an alternate exchange.
func (m *merge) dropFleetingQueues(policies *amqpside.Resolver) {
	v := &m.topology
	fleeting := map[string]bool{}
	for _, q := range v.Queues {
		_, twinned := m.inputs.Stages[q.Name]
		fleeting[q.Name] = !twinned && isFleeting(q)
	}
	for _, b := range v.Bindings {
		if x, _ := v.Exchange(b.Source); !b.ToExchange && fleeting[b.Destination] && policies.Alternate(x) != "" {
			fleeting[b.Destination] = false
		}
	}
	v.Queues = slices.DeleteFunc(v.Queues, func(q amqpside.Queue) bool { return fleeting[q.Name] })
	v.Bindings = slices.DeleteFunc(v.Bindings, func(b amqpside.Binding) bool { return !b.ToExchange && fleeting[b.Destination] })
	maps.DeleteFunc(m.inputs.Options.Queues, func(name string, _ mapper.QueueOptions) bool { return fleeting[name] })
}

// dropFleetingExchanges keeps those that lead somewhere, or that are tapped or returned to.
func (m *merge) dropFleetingExchanges(policies *amqpside.Resolver) {
	v := &m.topology
	isUsed := func(o mapper.ExchangeOptions) bool { return o.Return || o.WidensTap() }
	isFleeting := func(x amqpside.Exchange) bool {
		return frameworks.PerProcessExchange(x) && !isUsed(m.configured.Exchanges[x.Name]) && !isUsed(m.last.Options.Exchanges[x.Name])
	}
	inert := frameworks.Inert(v, policies, isFleeting, func(string) bool { return true })
	v.Exchanges = slices.DeleteFunc(v.Exchanges, func(x amqpside.Exchange) bool { return inert[x.Name] })
	v.Bindings = slices.DeleteFunc(v.Bindings, func(b amqpside.Binding) bool { return b.ToExchange && inert[b.Destination] })
}
