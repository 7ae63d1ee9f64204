// Package drift compares a planned topology with the live one.
package drift

import (
	"cmp"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// Find describes each difference in routing between two plans of one vhost: the
// file's, and one made from the live broker. Queues that are skipped in the plan
// in effect do not count, nor do moved ones, which are meant to be gone from RabbitMQ.
func Find(planned, live, inEffect *mapper.VhostPlan) []string {
	inFile, onBroker := facts(planned, inEffect), facts(live, inEffect)
	return append(missingFrom(onBroker, inFile, "is in the plan, but not on RabbitMQ"), missingFrom(inFile, onBroker, "is on RabbitMQ, but not in the plan")...)
}

func missingFrom(others, these []string, verdict string) (found []string) {
	known := map[string]bool{}
	for _, fact := range others {
		known[fact] = true
	}
	for _, fact := range these {
		if !known[fact] {
			known[fact] = true
			found = append(found, fact+" "+verdict)
		}
	}
	return found
}

// facts says in a line each what the routing rests on.
func facts(p, inEffect *mapper.VhostPlan) (lines []string) {
	counts := func(q *mapper.QueuePlan) bool {
		if q == nil {
			return false
		}
		mode := cmp.Or(inEffect.Queue(q.Name), q).Mode
		return mode != mapper.Skip && mode != mapper.Moved
	}
	inert := inertExchanges(p, inEffect)
	for _, x := range p.Source.Exchanges {
		line := fmt.Sprintf("%s exchange %q", x.Type, x.Name)
		if alternate := p.Router.Alternate(x.Name); alternate != "" {
			line += fmt.Sprintf(" with alternate %q", alternate)
		}
		if !x.IsBrokers() && !inert[x.Name] {
			lines = append(lines, line)
		}
	}
	for i := range p.Queues {
		if counts(&p.Queues[i]) {
			lines = append(lines, fmt.Sprintf("queue %q", p.Queues[i].Name))
		}
	}
	for _, b := range p.Source.Bindings {
		if x, _ := p.Source.Exchange(b.Source); x.RoutesAs() != amqpside.Headers {
			b.Arguments = nil
		}
		if p.Router.Connects(b) && (b.ToExchange && !inert[b.Destination] || !b.ToExchange && counts(p.Queue(b.Destination))) {
			lines = append(lines, fmt.Sprintf("binding %s from %q to %q", explain.BindingLabel(b), b.Source, b.Destination))
		}
	}
	return lines
}

// inertExchanges names those that come and go with a framework's processes, and feed no twin.
func inertExchanges(p, inEffect *mapper.VhostPlan) map[string]bool {
	hasTwin := func(queue string) bool {
		q := cmp.Or(inEffect.Queue(queue), p.Queue(queue))
		return q != nil && q.Mode != mapper.Skip
	}
	inert := frameworks.Inert(p.Source, p.Router.Policies(), frameworks.ServesProcesses, hasTwin)
	for _, b := range inEffect.Tap {
		delete(inert, b.Source)
	}
	return inert
}
