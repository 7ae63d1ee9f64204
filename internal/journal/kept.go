package journal

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/mapper"
)

// Kept tells, in a sentence each, where the plan has other topics, twins' names or selectors
// than the config gives, why, and how to get the config's.
func (w Wanted) Kept(p *Plan) []string {
	configured := w.options(applications(p.VhostPlan))
	return slices.Concat(w.keptTemplates(p, configured), w.keptNames(p, configured), keptSelectors(p, configured))
}

const (
	awaitsBridge = "until a bridge is started or reloaded with this config"
	lacksSEMP    = "a bridge without SEMP cannot see a change through"
)

// NotInEffect is Kept, and also tells of the topics and names that no bridge has taken from the config yet.
func (s *Standing) NotInEffect() []string {
	last := s.Versions.Plan()
	if last == nil {
		return nil
	}
	sentences := s.Kept(s.Plan)
	for _, x := range last.Superseded(s.Plan) {
		sentences = append(sentences, fmt.Sprintf("exchange %q keeps %s %s", x.Name, describeTopics(x), awaitsBridge))
	}
	for _, queue := range last.Renamed(s.Plan) {
		sentences = append(sentences, fmt.Sprintf("queue %q keeps the twin %q %s", queue, last.Queue(queue).Endpoint, awaitsBridge))
	}
	return sentences
}

// HasOtherTopics reports whether the plan in effect gives an exchange other topics, or another promise about keys, than the config does.
func (s *Standing) HasOtherTopics(exchange string) bool {
	last := s.Versions.Plan()
	if last == nil || last.Exchange(exchange) == nil {
		return false
	}
	inEffect, configured := last.Exchange(exchange).ExchangeOptions, s.options(applications(last.VhostPlan)).Exchanges[exchange]
	return !inEffect.SameTopics(configured) || differInPromise(inEffect, configured)
}

// Superseded lists the exchanges whose topics are not the same in a later plan.
func (p *Plan) Superseded(later *Plan) []mapper.ExchangePlan {
	return slices.DeleteFunc(slices.Clone(p.Exchanges), func(x mapper.ExchangePlan) bool {
		next := later.Exchange(x.Name)
		return next == nil || x.SameTopics(next.ExchangeOptions)
	})
}

// Renamed names the queues to which a later plan's options give a twin of another name.
func (p *Plan) Renamed(later *Plan) (queues []string) {
	for _, o := range later.Orphans {
		if o.Renamed && p.Feeds(o) {
			queues = append(queues, o.Queue)
		}
	}
	return queues
}

func describeTopics(x mapper.ExchangePlan) string {
	if x.Templated() {
		return fmt.Sprintf("the topics %q", x.TopicTemplate)
	}
	return "its default topics"
}

func describePromise(x mapper.ExchangePlan) string {
	if x.KeyTemplate != "" {
		return fmt.Sprintf("the promise of keys like %q", x.KeyTemplate)
	}
	return "its subscriptions for keys of any shape"
}

func (w Wanted) keptTemplates(p *Plan, configured mapper.VhostOptions) (sentences []string) {
	relied := sync.OnceValue(p.reliances)
	for _, x := range p.Exchanges {
		switch o := configured.Exchanges[x.Name]; {
		case !x.SameTopics(o):
			sentences = append(sentences, fmt.Sprintf("exchange %q keeps %s, since %s", x.Name, describeTopics(x), w.whyKept(p, relied()[x.Name])))
		case differInPromise(x.ExchangeOptions, o):
			sentences = append(sentences, fmt.Sprintf("exchange %q keeps %s, since it feeds a moved queue and its producers may have moved too: "+
				"if all their keys are as the config says, run `topicbridge cutover --prune`", x.Name, describePromise(x)))
		}
	}
	return sentences
}

func (w Wanted) whyKept(p *Plan, r reliance) string {
	if !r.exists() && w.KeepsTaxonomy {
		return lacksSEMP
	}
	if !r.exists() {
		return "the config's could be confused with topics that another exchange keeps, or have a problem, which `topicbridge apply --dry-run` shows"
	}
	var causes, steps []string
	piles := slices.DeleteFunc(slices.Clone(r.queues), func(queue string) bool { return !p.HasPile(queue) })
	if len(piles) > 0 {
		causes = append(causes, "a twin holds what its consumers' selector passed over ("+someOf(piles)+")")
		steps = append(steps, replaceQueue)
	}
	if others := slices.DeleteFunc(slices.Clone(r.queues), p.HasPile); len(others) > 0 {
		causes = append(causes, "it feeds what is cut over ("+someOf(others)+")")
		steps = append(steps, "roll back to mirror")
	}
	if r.returns {
		causes = append(causes, "producers on the target may use its return path")
		steps = append(steps, "stop those producers and remove return")
	}
	if r.tapped {
		causes = append(causes, "clients may listen to its tap keys")
	}
	if r.returns || r.tapped || len(piles) > 0 {
		steps = append(steps, "run `topicbridge cutover --prune`")
	}
	return strings.Join(causes, ", and ") + ": to change them, " + strings.Join(steps, ", then ")
}

// replaceQueue is the way out for a twin with a pile, which cannot be rolled back.
const replaceQueue = `move its consumers to a new queue and give the old one mode = "skip"`

func someOf(names []string) string {
	const shown = 3
	return prose.Join(prose.Quoted(names), " ", shown)
}

func keptSelectors(p *Plan, configured mapper.VhostOptions) (sentences []string) {
	for _, q := range p.Queues {
		if slices.Contains(p.Piles, q.Name) {
			sentences = append(sentences, fmt.Sprintf("the bindings of queue %q no longer give its consumers a selector, "+
				"but its twin may hold what the last one passed over: %s", q.Name, replaceQueue))
		} else if q.Options.Selector != nil && configured.Queues[q.Name].Selector == nil && p.HasPile(q.Name) {
			sentences = append(sentences, fmt.Sprintf("queue %q keeps the selector %q, since its twin holds what that passed over", q.Name, q.Selector))
		}
	}
	return sentences
}

func (w Wanted) keptNames(p *Plan, configured mapper.VhostOptions) (sentences []string) {
	for _, q := range p.Queues {
		wanted := configured.Queues[q.Name].Twin
		if q.Mode == mapper.Skip || wanted == q.Options.Twin || wanted == q.Endpoint {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("queue %q keeps the twin %q, since %s", q.Name, q.Endpoint, w.whyNotRenamed(p, q.Name, wanted)))
	}
	return sentences
}

func (w Wanted) whyNotRenamed(p *Plan, queue, wanted string) string {
	holder := p.queueOfTwin(wanted)
	switch {
	case p.HasPile(queue):
		return "it is cut over, and cannot be rolled back with what its consumers' selector passed over"
	case p.Stages[queue] != Mirrored:
		return "it is cut over: to rename it, roll it back to mirror"
	case w.Taken[queue] != "":
		return w.Taken[queue]
	case w.KeepsTaxonomy:
		return lacksSEMP
	case holder != nil:
		return fmt.Sprintf("%q is the twin of queue %q: give that one a name that is free, then run `topicbridge apply --remove-orphans`", wanted, holder.Name)
	case slices.ContainsFunc(p.Orphans, func(o Orphan) bool { return o.Twin == wanted && o.Queue != queue }):
		return fmt.Sprintf("%q is an orphan, which may hold another queue's messages: run `topicbridge apply --remove-orphans`", wanted)
	default:
		return `clients on the target may send to it by name: to rename it, stop them, reload with mode = "skip", and then mirror it again`
	}
}
