package services

import (
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/mapper"
)

// castRoles gives a stand-in to each queue that has no known consumer and no reason to have none.
func (r *roster) castRoles() {
	idle := map[string]map[string]bool{}
	for vhost, s := range r.sites {
		idle[vhost] = s.idleQueues()
	}
	getsDeadLetters, namesakes := map[Ref]bool{}, map[string]int{}
	for _, q := range r.queues {
		namesakes[q.Name]++
		switch {
		case len(q.ConsumedBy) > 0:
			q.Role = Consumed
		case q.TakenForDelay && !q.hasConsumers():
			q.Role = Delays
		case idle[q.Vhost][q.Name]:
			q.Role = Idle
		}
		if q.DeadLettersTo != "" && q.Role != Idle && q.Role != Delays {
			getsDeadLetters[Ref{q.Vhost, q.DeadLettersTo}] = true
		}
	}
	for _, q := range r.queues {
		switch {
		case getsDeadLetters[q.Ref] && q.Role != Consumed && !q.hasConsumers():
			q.Role = DeadLetters
		case q.Role == "":
			r.addStandIn(q, namesakes[q.Name] > 1)
		}
	}
}

// idleQueues finds those that were seen unused, and that are not there for when something
// goes wrong: behind an alternate exchange, or for the dead letters of a queue in use.
func (s *site) idleQueues() map[string]bool {
	idle, alternates := map[string]bool{}, map[string]bool{}
	for name, q := range s.queues {
		idle[name] = s.isUnused(q)
	}
	for _, x := range s.Goal.Exchanges {
		alternates[s.Goal.Router.Alternate(x.Name)] = true
	}
	for _, b := range s.Goal.Source.Bindings {
		if alternates[b.Source] && !b.ToExchange {
			idle[b.Destination] = false
		}
	}
	receivers := settings.DeadLetterReceivers(s.Goal)
	var inUse []string
	for sender := range receivers {
		if !idle[sender] {
			inUse = append(inUse, sender)
		}
	}
	for _, queue := range receivers.From(inUse...) {
		idle[queue] = false
	}
	return idle
}

// isUnused goes only by what was observed. A queue that delayed messages may yet reach is in use.
func (s *site) isUnused(q *Queue) bool {
	isZero := func(count *int) bool { return count != nil && *count == 0 }
	cutOver := q.Mode() != "" && q.Mode() != mapper.Mirror
	expected := len(q.ConsumedBy) > 0 || s.audited[q.Name] || len(s.delayed[q.Name]) > 0
	return isZero(q.Consumers) && isZero(q.Backlog) && s.Usage[q.Name].Untouched && !cutOver && !expected
}

func (r *roster) addStandIn(q *Queue, hasNamesake bool) {
	name := q.Name
	for taken := hasNamesake || r.services[name] != nil; taken; taken = r.services[name] != nil {
		name += "@" + q.Vhost
	}
	r.service(name, FromQueue, q.Vhost).Consumes = []Ref{q.Ref}
	q.Role, q.ConsumedBy = Consumed, []Consumer{{Service: name}}
}
