package report

import (
	"cmp"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const notObserved = "not observed"

var origins = map[services.Origin]string{
	services.FromQueue: "a queue whose consumers are not known", services.FromUser: "a user",
	services.FromConnection: "a connection name", services.FromConfig: "named in the config",
}

// serviceCards leaves out the stand-ins of which nothing was observed.
func (s *Services) serviceCards() (cards []card) {
	for _, service := range s.Services {
		if service.NamedBy != services.FromQueue || s.Queue(service.Consumes[0]).Load != (services.Load{}) {
			cards = append(cards, s.serviceCard(service))
		}
	}
	return cards
}

func (s *Services) serviceCard(service *services.Service) card {
	c := card{Title: service.Name, Badge: origins[service.NamedBy]}
	add := func(label, text string) { c.Facts = append(c.Facts, fact{Label: label, Text: text}) }
	if len(service.Users) > 0 {
		add("user", someOf(service.Users))
		add("library", cmp.Or(someOf(service.Libraries), notObserved))
	}
	if len(service.Connections) > 0 {
		add("named", someOf(service.Connections))
	}
	for _, ref := range service.Consumes {
		add("consumes", withNotes(ref.Name, s.place(ref.Vhost))+": "+describeLoad(s.Queue(ref), service.Name))
	}
	if len(service.Listens) > 0 {
		add("consumes", term.Count(len(service.Listens), "queue")+" with no twin: "+someOf(namesOf(service.Listens)))
	}
	if len(service.Unplanned) > 0 {
		add("consumes", "not in the plan: "+someOf(namesOf(service.Unplanned)))
	}
	for _, p := range service.Publishes {
		add("publishes", s.describePublish(p))
	}
	switch {
	case !service.Audited && len(service.Publishes) > 0:
		add("publishes", "anything else was "+notObserved)
	case !service.Audited:
		add("publishes", notObserved)
	case len(service.Publishes) == 0:
		add("publishes", "nothing during the audit")
	}
	for _, call := range service.Calls {
		add("calls", fmt.Sprintf("%s: %s, with %s", s.describeServer(call.Queue), term.Count(call.Requests, "request"), call.Style.Address()))
	}
	for _, a := range service.Answers {
		add("answers", fmt.Sprintf("%s: %s, by %s", cmp.Or(a.Caller, "a caller that was "+notObserved), term.Count(a.Replies, "time"), a.Style.Address()))
	}
	return c
}

// describeLoad tells how busy a queue is, and how many of its consumers are the service's.
func describeLoad(q *services.Queue, service string) string {
	if q.Load == (services.Load{}) {
		return "consumers, rates and backlog " + notObserved
	}
	return describeConsumers(q, service) + "; " + describeRates(q.Load) + "; " + describeBacklog(q.Load)
}

func describeConsumers(q *services.Queue, service string) string {
	if q.Consumers == nil {
		return "consumers " + notObserved
	}
	own, identified := 0, 0
	for _, c := range q.ConsumedBy {
		identified += c.Count
		if c.Service == service {
			own += c.Count
		}
	}
	text := term.Count(*q.Consumers, "consumer")
	if q.OnTarget() {
		text = q.Stage + ", with " + text + " on RabbitMQ"
	}
	if own < identified {
		text += fmt.Sprintf(", %d its own", own)
	}
	if identified < *q.Consumers {
		text += fmt.Sprintf(", %d not identified", *q.Consumers-identified)
	}
	return text
}

func describeRates(l services.Load) string {
	if l.RateIn == nil {
		return "rates " + notObserved
	}
	return fmt.Sprintf("%.1f/s in, %.1f/s out", *l.RateIn, *l.RateOut)
}

func describeBacklog(l services.Load) string {
	if l.Backlog == nil {
		return "backlog " + notObserved
	}
	return fmt.Sprint("backlog ", *l.Backlog)
}

func (s *Services) describePublish(p services.Publish) string {
	text := fmt.Sprintf("%s: %s", withNotes(cmp.Or(p.Exchange.Name, "the default exchange"), s.place(p.Exchange.Vhost)), term.Count(p.Messages, "message"))
	if len(p.Queues) > 0 {
		text += ", reaching " + someOf(p.Queues)
	}
	return text
}

func (s *Services) describeServer(queue services.Ref) string {
	text := "queue " + withNotes(queue.Name, s.place(queue.Vhost))
	q := s.Queue(queue)
	if q == nil || len(q.ConsumedBy) == 0 || s.Service(q.ConsumedBy[0].Service).NamedBy == services.FromQueue {
		return text
	}
	return text + " of " + q.ConsumedBy[0].Service
}

func namesOf(refs []services.Ref) []string {
	return mapped(refs, func(ref services.Ref) string { return ref.Name })
}
