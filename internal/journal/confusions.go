package journal

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// reserveTopics keeps a template's topics from all others while clients rely on them, but its exchange is
// deleted or leads nowhere. The planner would hand them on. It reports whether that is news to the plan.
func (m *merge) reserveTopics(p *Plan) (changed bool, err error) {
	for name, o := range p.Options.Exchanges {
		x := p.Exchange(name)
		if o.TopicTemplate == "" || x != nil && x.HasTopics() || !m.relied()[name].exists() || !o.SameTopics(m.last.Options.Exchanges[name]) {
			continue
		}
		alone, err := m.inputs.plan(amqpside.Vhost{Name: p.Name, Exchanges: []amqpside.Exchange{{Name: name, Type: amqpside.Topic}}})
		if err != nil {
			return false, err
		}
		reserved := alone.Exchange(name).AllTopics()
		for _, other := range p.Exchanges {
			if slices.ContainsFunc(reserved, other.MayMatch) && !m.hadTopics(other) {
				o := m.inputs.Options.Exchanges[other.Name]
				o.NoTopics, changed = true, true
				m.inputs.Options.Exchanges[other.Name] = o
			}
		}
	}
	return changed, nil
}

func (m *merge) hadTopics(x mapper.ExchangePlan) bool {
	was := m.last.Exchange(x.Name)
	return was != nil && was.HasTopics() && was.SameTopics(x.ExchangeOptions)
}

// seniority ranks an exchange's claim to the topics that its options give it.
func (m *merge) seniority(exchange string) int {
	stored, was := m.last.Options.Exchanges[exchange], m.last.Exchange(exchange)
	relied := m.relied()[exchange].exists()
	switch {
	case !m.inputs.Options.Exchanges[exchange].SameTopics(stored):
		return 0
	case relied && stored.TopicTemplate != "": // even if it has been deleted for a while
		return 2
	case was != nil && was.HasTopics() && (relied || !stored.Yields):
		return 1
	default:
		return 0
	}
}

// settleConfusions has the junior exchange of each confusion yield, and reports whether that is news to the plan.
func (m *merge) settleConfusions(p *Plan) (changed bool) {
	setYields := func(exchange string, yields bool) {
		o := m.inputs.Options.Exchanges[exchange]
		if o.Yields != yields {
			o.Yields, changed = yields, true
			m.inputs.Options.Exchanges[exchange] = o
		}
	}
	for _, c := range p.Confusions {
		junior := c.Exchange
		if m.seniority(c.Exchange) > m.seniority(c.Other) && !m.outranked[c.Exchange] {
			setYields(c.Exchange, false)
			junior = c.Other
		}
		setYields(junior, true)
		m.outranked[junior] = true // for good, so that this comes to an end
	}
	return changed
}
