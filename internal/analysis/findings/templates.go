package findings

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/mapper"
)

// Findings about topic templates and the promise about keys.
var (
	ConfusedTopics = kind("confused-topics", Warning, "Two exchanges could have the same topic, so one of them has no topics.",
		"The bridge sends its messages by name. Its producers cannot move to the target, and nothing there can listen to it.",
		"Give one of the two a topic template that starts with a fixed level of its own.")
	behindConfusion = kind("behind-confusion", Info, "The queue is fed by an exchange that has no topics, since they could be confused with another exchange's.", needsBridge, ConfusedTopics.Fix)
	droppedWord     = kind("dropped-word", Warning, "A binding reads a word of the key that the topic template leaves out.", needsBridge,
		"Add the word to the template, or bind with * in its place.")
	headerNotALevel = kind("header-not-a-level", Info, "A binding reads a header that the topic template leaves out.", needsBridge,
		"Add the header's level to the template, or move the condition into the routing key.")
	BindingOutsidePromise = kind("binding-outside-promise", Warning, "A binding matches no key of the form that `key` promises.",
		"The verdicts leave out whatever it matches. If such keys are published, the twin gets them only through the bridge.",
		"Remove the binding if it is out of use. Otherwise correct key, or remove it and end the topic in {key}.")
	deadLettersOutsidePromise = kind("dead-letters-outside-promise", Warning, "Dead letters come to the queue with keys that do not have the form that an exchange's `key` promises.",
		"The twin's subscriptions do not cover them, so it gets the right ones only through the bridge.",
		"Give the queue that dead-letters a dead-letter-routing-key of the promised form, or correct the exchange's key.")
)

func (in *inspector) inspectTemplates() {
	for _, c := range in.plan.Confusions {
		in.Add(ConfusedTopics, exchange(c.Exchange), "exchange %q has no topics, since both it and exchange %q could have the topic %s", c.Exchange, c.Other, c.Topic)
	}
	in.inspectIdleTemplates()
	if promised := promisedKeys(in.plan); len(promised) > 0 {
		in.inspectPromisedBindings(promised)
	}
}

// inspectIdleTemplates finds the templates that gave way because their exchanges have no bindings.
// An export lacks those of exclusive queues, so such an exchange may well have producers.
func (in *inspector) inspectIdleTemplates() {
	confused := map[string]bool{}
	for _, c := range in.plan.Confusions {
		confused[c.Exchange] = true
	}
	for _, x := range in.plan.Exchanges {
		isBuiltIn := strings.HasPrefix(x.Name, "amq.")
		if x.Templated() && !x.HasTopics() && !confused[x.Name] && !isBuiltIn && in.plan.Router.IsEntry(x.Name) {
			in.Add(ConfusedTopics, exchange(x.Name), "exchange %q has no topics, since nothing is bound to it and another exchange has some of %s", x.Name, x.TopicTemplate)
		}
	}
}

// promisedKeys holds the keys of each exchange that has a key template.
func promisedKeys(p *mapper.VhostPlan) map[string]keys.Set {
	promised := map[string]keys.Set{}
	for _, x := range p.Exchanges {
		var words []string
		for _, word := range x.Layout.Key {
			if word.Name != "" {
				word.Text = "*"
			}
			words = append(words, word.Text)
		}
		if words != nil {
			promised[x.Name] = keys.Topic(strings.Join(words, "."))
		}
	}
	return promised
}

// inspectPromisedBindings goes by the promises of all the exchanges from which messages come to a binding.
func (in *inspector) inspectPromisedBindings(promised map[string]keys.Set) {
	for _, x := range in.plan.Source.Exchanges {
		entries := in.advise.graph.entriesOf(x.Name)
		if len(entries) == 0 || slices.ContainsFunc(entries, func(entry string) bool { return promised[entry] == nil }) {
			continue
		}
		for _, b := range in.bindingsFrom(x.Name) {
			matched := keys.Of(b, x.RoutesAs())
			if isExtraTap(b) || slices.ContainsFunc(entries, func(entry string) bool { return promised[entry].Overlaps(matched) }) {
				continue
			}
			to := destination(b)
			in.Add(BindingOutsidePromise, to, "binding %q from exchange %q to %s %q matches no key of the form %s, which exchange %q promises",
				b.RoutingKey, b.Source, to.Kind, to.Name, in.plan.Exchange(entries[0]).KeyTemplate, entries[0])
		}
	}
}

// explainUntold names what the queue's bindings read and its topics lack. It reports whether a header is among that.
func (in *inspector) explainUntold(q *mapper.QueuePlan) (lacksHeader bool) {
	for _, untold := range q.Untold {
		k := droppedWord
		if untold.Lacks.Kind == mapper.HeaderLevel {
			k, lacksHeader = headerNotALevel, true
		}
		f := in.Add(k, queue(q.Name), "queue %q depends on %s, which a binding of exchange %q reads and the topics of exchange %q lack",
			q.Name, untold.Lacks, untold.Binding.Source, untold.Exchange)
		in.advise.onConditions(f, q)
	}
	return lacksHeader
}

func (in *inspector) explainConfusions(q *mapper.QueuePlan) {
	if len(in.plan.Confusions) == 0 {
		return
	}
	for _, x := range in.advise.graph.upstream(in.advise.own[q.Name]) {
		if i := slices.IndexFunc(in.plan.Confusions, func(c mapper.Confusion) bool { return c.Exchange == x }); i >= 0 {
			in.Add(behindConfusion, queue(q.Name), "queue %q is fed by exchange %q, whose topics could be confused with those of exchange %q", q.Name, x, in.plan.Confusions[i].Other)
		}
	}
}
