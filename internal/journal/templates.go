package journal

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// CheckTemplates refuses a config that would bring a template into effect although it has a
// problem. One that is in effect may have got any since. last is the plan in effect, or nil.
func (w Wanted) CheckTemplates(last *Plan) error {
	if last == nil {
		return w.Config.Reject(w.Config.TemplateProblems(w.Plan))
	}
	if !w.InvolvesTemplates(last) {
		return nil
	}
	m := newMerge(w, last)
	if _, err := m.plan(last); err != nil {
		return err
	}
	return w.Config.Reject(m.refused)
}

// InvolvesTemplates reports whether the config has any, or the plan in effect, which may be nil.
func (w Wanted) InvolvesTemplates(last *Plan) bool {
	return w.Config.HasTemplates() || last != nil && slices.ContainsFunc(last.Exchanges, func(x mapper.ExchangePlan) bool { return x.Templated() })
}

// keepTemplates leaves an exchange its topics while clients on the target may rely on them.
func (m *merge) keepTemplates() {
	exchanges := m.inputs.Options.Exchanges
	for _, x := range m.topology.Exchanges {
		o, stored := exchanges[x.Name], m.last.Options.Exchanges[x.Name]
		switch {
		case !o.SameTopics(stored) && (m.isReliedOn(x.Name, o) || m.KeepsTaxonomy && m.last.Exchange(x.Name) != nil):
			m.keepTemplate(x.Name)
		case differInPromise(o, stored) && !m.Prune && m.mayHaveUnseenProducers(x.Name):
			o.KeyTemplate, o.MaxKeyWords = stored.KeyTemplate, stored.MaxKeyWords
			exchanges[x.Name] = o
		}
	}
	for name, stored := range m.last.Options.Exchanges {
		o, declared := exchanges[name], m.isDeclared(name)
		switch {
		case !declared && stored.TopicTemplate != "" && m.isReliedOn(name, mapper.ExchangeOptions{Return: !m.Prune}):
			stored.NoTopics = false
			exchanges[name] = stored // for when it is declared again
		case declared && stored.Yields && o.SameTopics(stored):
			o.Yields = true
			exchanges[name] = o
		}
	}
	for _, problem := range m.Config.InvalidTemplates(&m.topology) {
		name := problem.Exchanges[0]
		if m.isOperatorsDoing(name) && !slices.Contains(m.last.Invalid, name) {
			m.refused = append(m.refused, problem)
			m.keepTemplate(name)
		} else {
			m.inputs.Invalid = append(m.inputs.Invalid, name)
		}
	}
}

// differInPromise reports whether two options give the same topics, but subscriptions for different keys.
func differInPromise(a, b mapper.ExchangeOptions) bool {
	if a.KeyTemplate == b.KeyTemplate || !a.SameTopics(b) {
		return false
	}
	first, errFirst := a.Template()
	second, errSecond := b.Template()
	sameWord := func(x, y mapper.KeyWord) bool { return x.Text == y.Text }
	return errFirst == nil && errSecond == nil && !slices.EqualFunc(first.Key, second.Key, sameWord)
}

// mayHaveUnseenProducers reports whether an exchange's producers may be on the target, where
// no bridge makes up for a subscription that a moved twin lacks.
func (m *merge) mayHaveUnseenProducers(exchange string) bool {
	r := m.relied()[exchange]
	return !r.returns && slices.ContainsFunc(r.queues, func(queue string) bool { return m.last.Stages[queue].OwnsBindings() })
}

func (m *merge) isDeclared(exchange string) bool {
	_, declared := m.topology.Exchange(exchange)
	return declared
}

// isReliedOn leaves out what the next options give up.
func (m *merge) isReliedOn(exchange string, next mapper.ExchangeOptions) bool {
	r := m.relied()[exchange]
	r.returns, r.tapped = r.returns && next.Return, r.tapped && !m.Prune
	return r.exists()
}

// keepTemplate gives an exchange the templates that are in effect, and nothing that is at odds with them.
func (m *merge) keepTemplate(exchange string) {
	o, stored := m.inputs.Options.Exchanges[exchange], m.last.Options.Exchanges[exchange]
	o.KeyTemplate, o.TopicTemplate, o.Yields = stored.KeyTemplate, stored.TopicTemplate, stored.Yields
	o.MaxKeyWords = stored.MaxKeyWords
	o.Return = o.Return && stored.Return // a new one is meant for the config's topics
	if m.relied()[exchange].tapped && !m.Prune && m.keepsItsType(exchange) {
		o = withTapKeysOf(o, stored)
	}
	m.inputs.Options.Exchanges[exchange] = o
}

// isOperatorsDoing is false if an exchange has its template only because an application has just declared it.
func (m *merge) isOperatorsDoing(exchange string) bool {
	if m.last.Exchange(exchange) != nil {
		return true
	}
	if m.last.Router == nil || !m.hasFile || m.Plan.Exchange(exchange) == nil {
		return false
	}
	topic := m.configured.Exchanges[exchange].TopicTemplate
	return !slices.ContainsFunc(m.last.Exchanges, func(x mapper.ExchangePlan) bool { return x.Templated() && x.TopicTemplate == topic })
}

// withholdTemplates takes back the config's changes that give the plan a problem. It reports whether there were any.
func (m *merge) withholdTemplates(p *Plan) (withheld bool) {
	for _, problem := range config.PlannedProblems(p.VhostPlan) {
		changed := slices.DeleteFunc(slices.Clone(problem.Exchanges), func(exchange string) bool {
			o, stored := p.Exchange(exchange).ExchangeOptions, m.last.Options.Exchanges[exchange]
			return o.SameTopics(stored) && (stored.Return || !o.Return) || !m.isOperatorsDoing(exchange)
		})
		if len(changed) == 0 {
			continue
		}
		// A config that is only at odds with topics that stay may be a standby's, which must still start.
		if !slices.ContainsFunc(problem.Exchanges, m.isKept) {
			m.refused = append(m.refused, problem)
		}
		for _, exchange := range changed {
			m.keepTemplate(exchange)
		}
		withheld = true
	}
	return withheld
}

func (m *merge) isKept(exchange string) bool {
	return !m.inputs.Options.Exchanges[exchange].SameTopics(m.configured.Exchanges[exchange])
}
