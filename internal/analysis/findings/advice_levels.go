package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/mapper"
)

// levelTrial is the plan with the topic levels that its queues lack.
type levelTrial struct {
	gaps map[string][]gap // by queue
	// templates holds, by exchange, all that close a gap, and tried those that gave the outcomes.
	templates, tried map[string]mapper.Template
	outcomes         map[string]outcome // by queue
	// objections says, by exchange, what its template would spoil.
	objections map[string]string
}

// tryLevels ends on a trial of just the templates that it advises. One that helps no queue
// will not be in the config, so it must not be what keeps the others from being confused.
func (a *adviser) tryLevels(proofs []prover.Result, promises map[string]int) levelTrial {
	l := levelTrial{gaps: map[string][]gap{}, objections: map[string]string{}}
	for i := range a.plan.Queues {
		q := &a.plan.Queues[i]
		if q.Mode.Tapped() && (needsBridging(proofs[i]) || q.SelectorBy != mapper.ByBridge) && !q.HandWritten {
			l.gaps[q.Name] = a.graph.gapsAbove(q, a.own[q.Name])
		}
	}
	l.templates = a.graph.suggest(l.gaps)
	for next := l.templates; len(next) > 0 && len(next) != len(l.tried); next = l.advised() {
		l.tried = next
		l.outcomes = a.judgeLevels(l, proofs, promises)
	}
	return l
}

// advised returns the templates that are among some queue's suggestions.
func (l levelTrial) advised() map[string]mapper.Template {
	advised := map[string]mapper.Template{}
	for queue := range l.gaps {
		for _, s := range l.suggestions(queue) {
			advised[s.Exchange] = l.tried[s.Exchange]
		}
	}
	return advised
}

// judgeLevels returns the outcomes of l.tried, and adds to l.objections. It also judges
// the queues that need no level, if their exchanges get some.
func (a *adviser) judgeLevels(l levelTrial, proofs []prover.Result, promises map[string]int) map[string]outcome {
	t := newTrial()
	t.promises, t.templates = promises, l.tried
	changed := map[string][]string{} // by queue, its exchanges that get a template
	for i := range a.plan.Queues {
		q := &a.plan.Queues[i]
		changed[q.Name] = slices.DeleteFunc(a.graph.upstream(a.own[q.Name]), func(x string) bool { return l.tried[x].Levels == nil })
		if !q.Mode.Tapped() || len(changed[q.Name]) == 0 {
			continue
		}
		options := optionsOf(q)
		if needsBridging(proofs[i]) && len(l.gaps[q.Name]) > 0 {
			options.MaxSubscriptions = mapper.MostSubscriptions
		}
		t.queues[q.Name] = options
	}
	planned := t.plan(a.plan)
	if planned == nil {
		return nil
	}
	outcomes := outcomesOf(planned)

	for i, q := range slices.Backward(a.plan.Queues) {
		if after, judged := outcomes[q.Name]; judged && worse(after.Verdict, proofs[i].Verdict) {
			for _, x := range changed[q.Name] {
				l.objections[x] = fmt.Sprintf("the verdict of queue %q would be %s", q.Name, after.Verdict)
			}
		}
	}
	for _, c := range planned.Confusions {
		if a.plan.Exchange(c.Exchange).HasTopics() {
			confusion := fmt.Sprintf("exchanges %q and %q could both have the topic %s", c.Other, c.Exchange, c.Topic)
			l.objections[c.Exchange], l.objections[c.Other] = confusion, confusion
		}
	}
	return outcomes
}

func needsBridging(proof prover.Result) bool {
	return proof.Verdict == prover.Bridged && !proof.RoutesAlike
}

// suggestions returns the templates that leave a queue nothing to the bridge or a selector, or nil.
func (l levelTrial) suggestions(queue string) (suggestions []Suggestion) {
	if o := l.outcomes[queue]; !o.routesAlike() || o.twin.Selector != "" {
		return nil
	}
	topics := map[string]string{}
	for _, lacking := range l.gaps[queue] {
		if l.objections[lacking.exchange] != "" {
			return nil
		}
		if t, changed := l.tried[lacking.exchange]; changed {
			topics[lacking.exchange] = t.String()
		}
	}
	for _, x := range slices.Sorted(maps.Keys(topics)) {
		suggestions = append(suggestions, Suggestion{x, topics[x]})
	}
	return suggestions
}

// obstacle tells why a queue has no suggestions.
func (l levelTrial) obstacle(queue string) string {
	for _, lacking := range l.gaps[queue] {
		switch objection := l.objections[lacking.exchange]; {
		case objection != "":
			return fmt.Sprintf("With %s in the topics of exchange %q, %s.", lacking.level, lacking.exchange, objection)
		case !canBeWritten(lacking.level):
			return fmt.Sprintf("Header %q cannot be a topic level.", lacking.level.Text)
		case !slices.Contains(l.templates[lacking.exchange].Levels, lacking.level):
			return fmt.Sprintf("The topics of exchange %q have no room for %s.", lacking.exchange, lacking.level)
		}
	}
	return ""
}

// blocksShown keeps a fix readable where many exchanges feed one. The report lists all the blocks.
const blocksShown = 5

// onLevels gives a finding the templates that the queue lacks as its fix, and reports whether they help.
func (a *adviser) onLevels(f *Finding, q *mapper.QueuePlan) bool {
	if a.harm(q) != "" {
		return false
	}
	f.Suggestions = a.levels.suggestions(q.Name)
	if f.Suggestions == nil {
		return false
	}
	shown, hidden := prose.Cut(f.Suggestions, blocksShown)
	var blocks []string
	for _, s := range shown {
		blocks = append(blocks, namedBlock("exchange", s.Exchange, s.Attribute()))
	}
	if hidden > 0 {
		blocks = append(blocks, fmt.Sprintf("%d more that plan lists", hidden))
	}
	if a.needsRoom(q) && a.lacksNothingElse(q) {
		blocks = append(blocks, a.roomBlock(q))
	}
	f.Fix = "A topic template lets subscriptions alone route it. Give this vhost: " + strings.Join(blocks, " and ")
	return true
}

// onConditions is for a queue that depends on something that its topics lack. A template
// comes first, since a selector is no way to the end of a migration.
func (a *adviser) onConditions(f *Finding, q *mapper.QueuePlan) {
	selectors := a.onSelector(q)
	switch {
	case !a.onLevels(f, q):
		f.Fix = sentences(cmp.Or(a.levels.obstacle(q.Name), a.obstacle(q)), rebindPlainly, selectors)
	case selectors != "":
		f.Fix += ". " + selectors
	}
}

const rebindPlainly = "Bind it by fewer or other headers, or move the condition into the routing key."

// onSelecting is for a twin that has a selector already.
func (a *adviser) onSelecting(f *Finding, q *mapper.QueuePlan) {
	switch {
	case q.HandWritten:
		f.Fix = "Remove its hand-written subscriptions and selector, to see which template would take their place."
	case !a.onLevels(f, q):
		f.Fix = sentences(a.levels.obstacle(q.Name), rebindPlainly, `Until then, selector_by = "bridge" can be cut over and rolled back.`)
	}
}

func sentences(some ...string) string {
	return strings.Join(slices.DeleteFunc(some, func(s string) bool { return s == "" }), " ")
}
