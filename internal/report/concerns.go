package report

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/reach"
)

// concernedBy returns the names of the vhost's queues that the open warnings and errors among
// some findings bear on. Where a finding does not tell which those are, it bears on all,
// so that none passes as ready by oversight.
func (v *Vhost) concernedBy(found []findings.Finding) map[string]bool {
	concerned := map[string]bool{}
	var exchanges []string
	for _, f := range findings.Unfolded(found) {
		switch {
		case !f.Severity.AtLeast(findings.Warning) || f.Waived != "":
		case f.Kind == "queue":
			concerned[f.Object] = true
			insertAll(concerned, v.othersConcerned(f))
		case f.Kind == "exchange":
			exchanges = append(exchanges, f.Object)
		case f.Kind == "framework":
			// One that has a transport is grave only for what it covers.
			insertAll(concerned, v.queuesThat(func(q *Queue) bool { return q.Framework == f.Object && q.lacksTransport }))
		default:
			insertAll(concerned, v.allQueues())
			return concerned
		}
	}
	maps.Copy(concerned, v.fedBy(exchanges...))
	return concerned
}

// othersConcerned takes a finding about one queue, which may bear on those that it passes messages to.
func (v *Vhost) othersConcerned(f *findings.Finding) []string {
	switch f.Code {
	case findings.DelayQueues.Code, findings.RetryLoop.Code:
		return v.delayed[f.Object]
	case findings.DefaultExchangeDeadLetters.Code:
		return v.deadLetterReceivers[f.Object]
	default:
		return nil
	}
}

// noteDeadLetters finds the queues that get dead letters by the default exchange, which no binding shows.
func (v *Vhost) noteDeadLetters(found []findings.Finding) {
	senders := map[string]bool{}
	for _, f := range findings.Unfolded(found) {
		if f.Code == findings.DefaultExchangeDeadLetters.Code {
			senders[f.Object] = true
		}
	}
	v.deadLetterReceivers = map[string][]string{}
	receivers, everyQueue := map[string]bool{}, v.allQueues()
	for _, q := range v.plan.Source.Queues {
		if !senders[q.Name] {
			continue
		}
		if key, isSet := v.plan.Router.Policies().Settings(q).Text("dead-letter-routing-key"); isSet {
			v.deadLetterReceivers[q.Name] = []string{key}
			receivers[key] = true
		} else {
			v.deadLetterReceivers[q.Name] = everyQueue // each message's own key names its queue
		}
	}
	for i := range v.Queues {
		q := &v.Queues[i]
		q.missesDeadLetters = receivers[q.Name] && q.Mode.Tapped()
	}
}

func (v *Vhost) allQueues() []string { return mapped(v.Queues, func(q Queue) string { return q.Name }) }

func (v *Vhost) queuesThat(holds func(*Queue) bool) (names []string) {
	for i := range v.Queues {
		if holds(&v.Queues[i]) {
			names = append(names, v.Queues[i].Name)
		}
	}
	return names
}

// fedBy returns the names of the queues to which messages may come from some exchanges.
func (v *Vhost) fedBy(exchanges ...string) map[string]bool {
	if len(exchanges) == 0 {
		return nil
	}
	outlets := map[string][]string{}
	for _, x := range v.Exchanges {
		for _, b := range x.Bindings {
			outlets[b.Source] = append(outlets[b.Source], x.Name)
		}
		if x.Alternate != "" {
			outlets[x.Name] = append(outlets[x.Name], x.Alternate)
		}
	}
	reached := map[string]bool{}
	insertAll(reached, reach.From(exchanges, func(x string) []string { return outlets[x] }))
	fed := map[string]bool{}
	insertAll(fed, v.queuesThat(func(q *Queue) bool {
		return slices.ContainsFunc(q.Bindings, func(b Binding) bool { return reached[b.Source] })
	}))
	return fed
}
