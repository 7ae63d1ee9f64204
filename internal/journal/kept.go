package journal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
)

// Kept tells, in a sentence each, where the plan has other topics or twins' names than the config
// gives, why, and how to get the config's.
func (w Wanted) Kept(p *Plan) []string {
	configured := w.options(applications(p.VhostPlan))
	return append(keptTemplates(p, configured), keptNames(p, configured)...)
}

// withOtherTopics lists the exchanges whose topics are not the configured ones.
func withOtherTopics(p *Plan, configured mapper.VhostOptions) []mapper.ExchangePlan {
	return slices.DeleteFunc(slices.Clone(p.Exchanges), func(x mapper.ExchangePlan) bool { return x.SameTopics(configured.Exchanges[x.Name]) })
}

func keptTemplates(p *Plan, configured mapper.VhostOptions) (sentences []string) {
	kept := withOtherTopics(p, configured)
	if len(kept) == 0 {
		return nil
	}
	relied := p.reliances()
	for _, x := range kept {
		topics := "its default topics"
		if x.Templated() {
			topics = fmt.Sprintf("the topics %q", x.TopicTemplate)
		}
		sentences = append(sentences, fmt.Sprintf("exchange %q keeps %s, since %s", x.Name, topics, relied[x.Name].explain()))
	}
	return sentences
}

func (r reliance) explain() string {
	const shown = 3
	var causes, steps []string
	if len(r.queues) > 0 {
		queues := strings.Trim(fmt.Sprintf("%q", r.queues[:min(shown, len(r.queues))]), "[]")
		if len(r.queues) > shown {
			queues += fmt.Sprintf(" and %d more", len(r.queues)-shown)
		}
		causes, steps = append(causes, "it feeds what is cut over ("+queues+")"), append(steps, "roll that back to mirror")
	}
	if r.returns {
		causes, steps = append(causes, "producers on the target may use its return path"), append(steps, "stop those producers and remove return")
	}
	if r.tapped {
		causes = append(causes, "clients may listen to its tap keys")
	}
	if r.returns || r.tapped {
		steps = append(steps, "run `topicbridge cutover --prune`")
	}
	if len(causes) == 0 {
		return "the config's have a problem, which `topicbridge apply --dry-run` shows"
	}
	return strings.Join(causes, ", and ") + ": to change them, " + strings.Join(steps, ", then ")
}

func keptNames(p *Plan, configured mapper.VhostOptions) (sentences []string) {
	for _, q := range p.Queues {
		wanted := configured.Queues[q.Name].Twin
		if q.Mode == mapper.Skip || wanted == q.Options.Twin || wanted == q.Endpoint {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("queue %q keeps the twin %q, since %s", q.Name, q.Endpoint, p.whyNotRenamed(q.Name, wanted)))
	}
	return sentences
}

func (p *Plan) whyNotRenamed(queue, wanted string) string {
	holder := p.queueOfTwin(wanted)
	switch {
	case p.Stages[queue] != Mirrored:
		return "it is cut over: to rename it, roll it back to mirror"
	case holder != nil:
		return fmt.Sprintf("%q is the twin of queue %q: give that one a name that is free, then run `topicbridge apply --remove-orphans`", wanted, holder.Name)
	case slices.ContainsFunc(p.Orphans, func(o Orphan) bool { return o.Twin == wanted && o.Queue != queue }):
		return fmt.Sprintf("%q is an orphan, which may hold another queue's messages: run `topicbridge apply --remove-orphans`", wanted)
	default:
		return `clients on the target may send to it by name: to rename it, stop them, reload with mode = "skip", and then mirror it again`
	}
}
