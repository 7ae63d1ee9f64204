package services

import (
	"cmp"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// roster is who does what.
type roster struct {
	in         Input
	sites      map[string]*site // by vhost
	services   map[string]*Service
	queues     []*Queue // sorted
	unobserved []string
}

// site is a vhost, with what follows from its plan and its traffic by queue.
type site struct {
	Vhost
	queues     map[string]*Queue
	frameworks frameworks.Found
	// untwinned holds the services that were seen to consume each queue that has no twin.
	untwinned map[string][]string
	// delayed holds the mechanisms that deliver to a queue.
	delayed map[string][]settings.Mechanism
	// audited holds the queues that an audit saw messages reach, and pastTap how some got there unseen by the tap.
	audited map[string]bool
	pastTap map[string]string
}

func newRoster(in Input) *roster {
	r := &roster{in: in, sites: map[string]*site{}, services: map[string]*Service{}, unobserved: slices.Clone(in.Unobserved)}
	for _, v := range in.Vhosts {
		s := newSite(v)
		r.sites[v.Goal.Name] = s
		r.addQueues(s)
		r.addUntwinned(s)
		r.addTraffic(s)
	}
	slices.SortFunc(r.queues, func(a, b *Queue) int { return a.compare(b.Ref) })
	r.noteUnaudited()
	r.noteLikelyReplies()
	r.noteUnmatched()
	r.castRoles()
	for _, s := range r.services {
		r.tidy(s)
	}
	return r
}

func newSite(v Vhost) *site {
	s := &site{
		Vhost: v, queues: map[string]*Queue{}, untwinned: map[string][]string{}, frameworks: frameworks.Recognise(v.Goal.Source),
		delayed: map[string][]settings.Mechanism{}, audited: map[string]bool{}, pastTap: map[string]string{},
	}
	for _, m := range settings.Mechanisms(v.Goal) {
		for _, queue := range m.Feeds {
			s.delayed[queue] = append(s.delayed[queue], m)
		}
	}
	return s
}

func (s *site) ref(name string) Ref { return Ref{s.Goal.Name, name} }

// consumersOf names the services that are known to consume a queue, with or without a twin.
func (s *site) consumersOf(queue string) []string {
	if q := s.queues[queue]; q != nil {
		return q.services()
	}
	return sorted(s.untwinned[queue])
}

// service finds or makes one.
func (r *roster) service(name string, origin Origin, vhost string) *Service {
	s := r.services[name]
	if s == nil {
		s = &Service{Name: name, NamedBy: origin, Publishes: []Publish{}, Calls: []Call{}, Answers: []Answer{}, vhosts: map[string]bool{}}
		r.services[name] = s
	}
	if origin.rank() > s.NamedBy.rank() {
		s.NamedBy = origin
	}
	s.vhosts[vhost] = true
	return s
}

// serviceOf returns the client's service. One that has only a user's name to go by
// is taken for the owner, if the config gives its queue just one.
func (r *roster) serviceOf(vhost string, c traffic.Client, owners ...string) *Service {
	name, origin := nameOf(r.in.Names, vhost, c)
	if origin == FromUser && len(owners) == 1 {
		name, origin = owners[0], FromConfig
	}
	s := r.service(name, origin, vhost)
	s.Users, s.Connections, s.Libraries = append(s.Users, c.User), append(s.Connections, c.Name), append(s.Libraries, c.Library)
	return s
}

func (r *roster) addQueues(s *site) {
	twins, _ := settings.Map(s.Goal)
	queueOfTwin := map[string]string{}
	for _, planned := range s.Goal.Queues {
		if planned.Mode != mapper.Skip {
			queueOfTwin[planned.Endpoint] = planned.Name
		}
	}
	for i, planned := range s.Goal.Queues {
		if planned.Mode == mapper.Skip {
			continue
		}
		deadTwin, _ := twins[i].Attributes["deadMsgQueue"].(string)
		stage, usage := s.Stages[planned.Name], s.Usage[planned.Name]
		q := &Queue{
			Ref: s.ref(planned.Name), Stage: stage.Name, Verdict: s.Verdicts[planned.Name], Goal: mapper.Moved, Load: usage.Load,
			ConsumedBy: []Consumer{}, DeadLettersTo: queueOfTwin[deadTwin], TakenForDelay: twins[i].Delays, stage: stage,
		}
		if q.OnTarget() && len(usage.Clients) == 0 && q.hasConsumers() && *q.Consumers == 1 {
			q.Consumers = nil // one that cannot be identified is most likely the bridge's drain
		}
		r.addConsumers(q, usage.Clients)
		s.queues[q.Name], r.queues = q, append(r.queues, q)
	}
}

func (r *roster) addConsumers(q *Queue, clients []traffic.Client) {
	owners := r.in.Names.ServicesOfQueue(q.Vhost, q.Name)
	if q.TakenForDelay && len(clients) == 0 { // a glob that happens to match it must not move it
		owners = nil
	}
	counts := map[Consumer]int{}
	for _, c := range clients {
		counts[Consumer{Service: r.serviceOf(q.Vhost, c, owners...).Name, Library: c.Library}]++
	}
	for consumer, count := range counts {
		consumer.Count = count
		q.ConsumedBy = append(q.ConsumedBy, consumer)
	}
	for _, owner := range owners {
		r.service(owner, FromConfig, q.Vhost)
		if !slices.Contains(q.services(), owner) {
			q.ConsumedBy = append(q.ConsumedBy, Consumer{Service: owner})
		}
	}
	slices.SortFunc(q.ConsumedBy, func(a, b Consumer) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Library, b.Library))
	})
	for _, name := range q.services() {
		r.services[name].Consumes = append(r.services[name].Consumes, q.Ref)
	}
}

// addUntwinned gives services the queues that are skipped, or that the plan lacks.
func (r *roster) addUntwinned(s *site) {
	vhost := s.Goal.Name
	for _, planned := range s.Goal.Queues {
		if planned.Mode != mapper.Skip {
			continue
		}
		for _, owner := range r.in.Names.ServicesOfQueue(vhost, planned.Name) {
			service := r.service(owner, FromConfig, vhost)
			service.Listens = append(service.Listens, s.ref(planned.Name))
		}
	}
	for name, usage := range s.Usage {
		if s.queues[name] != nil {
			continue
		}
		for _, c := range usage.Clients {
			service := r.serviceOf(vhost, c, r.in.Names.ServicesOfQueue(vhost, name)...)
			s.untwinned[name] = append(s.untwinned[name], service.Name)
			if usage.Private || s.Goal.Queue(name) != nil {
				service.Listens = append(service.Listens, s.ref(name))
			} else {
				service.Unplanned = append(service.Unplanned, s.ref(name))
			}
		}
	}
}

func (r *roster) tidy(s *Service) {
	known := func(texts []string) []string {
		return sorted(slices.DeleteFunc(texts, func(text string) bool { return text == "" }))
	}
	s.Users, s.Connections, s.Libraries = known(s.Users), known(s.Connections), known(s.Libraries)
	s.Consumes, s.Listens, s.Unplanned = sortedRefs(s.Consumes), sortedRefs(s.Listens), sortedRefs(s.Unplanned)
	unaudited := func(vhost string) bool { return r.sites[vhost].clients() == nil }
	// A service that is known by its queues alone cannot be found among an audit's clients.
	s.Audited = len(s.Users) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(s.vhosts)), unaudited)
	for _, user := range s.Users {
		if other := r.services[user]; other != nil && other != s && len(other.Publishes) > 0 {
			s.Audited = false // what its user published with no connection name may be its own
		}
	}
	slices.SortFunc(s.Publishes, func(a, b Publish) int { return a.Exchange.compare(b.Exchange) })
	slices.SortFunc(s.Calls, func(a, b Call) int { return cmp.Or(a.Queue.compare(b.Queue), cmp.Compare(a.Style, b.Style)) })
	slices.SortFunc(s.Answers, func(a, b Answer) int { return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Style, b.Style)) })
}

func (r *roster) queue(ref Ref) *Queue { return r.sites[ref.Vhost].queues[ref.Name] }

func (r *roster) deadLetterQueue(q *Queue) *Queue {
	if q.DeadLettersTo == "" {
		return nil
	}
	return r.queue(Ref{q.Vhost, q.DeadLettersTo})
}
