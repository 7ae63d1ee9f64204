package services

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

// clients returns nil if they were not observed.
func (s *site) clients() *traffic.Clients {
	if s.Traffic == nil {
		return nil
	}
	return s.Traffic.Clients
}

const (
	byDefaultExchange = "the default exchange"
	byBCC             = "BCC keys"
)

func (r *roster) addTraffic(s *site) {
	if s.Traffic == nil {
		return
	}
	s.noteQueueTraffic()
	clients, vhost := s.clients(), s.Goal.Name
	if clients == nil {
		return
	}
	for _, p := range clients.Publishes {
		if p.Client.User != "" {
			r.serviceOf(vhost, p.Client).addPublish(s.ref(p.Exchange), p)
		}
		for _, reach := range p.Queues {
			s.audited[reach.Queue] = true
			if p.Exchange == "" {
				s.pastTap[reach.Queue] = byDefaultExchange
			}
		}
	}
	for _, c := range clients.Calls {
		if c.Caller.User != "" {
			r.serviceOf(vhost, c.Caller).addCall(Call{s.ref(c.Queue), c.Style, c.Requests})
		}
	}
	for _, a := range clients.Answers {
		answer := Answer{Style: a.Style, Replies: a.Replies}
		if a.Caller.User != "" {
			answer.Caller = r.serviceOf(vhost, a.Caller).Name
		}
		if a.Server.User != "" {
			r.serviceOf(vhost, a.Server).addAnswer(answer)
		}
	}
}

func (s *site) noteQueueTraffic() {
	for _, q := range s.Traffic.Queues {
		s.audited[q.Name] = q.Messages > 0
		for _, flag := range q.AllFlags() {
			switch flag.Code {
			case traffic.DefaultExchange.Code:
				s.pastTap[q.Name] = byDefaultExchange
			case traffic.BCCMissed.Code:
				s.pastTap[q.Name] = byBCC
			}
		}
	}
}

func (s *Service) addPublish(exchange Ref, seen traffic.Publish) {
	i := slices.IndexFunc(s.Publishes, func(p Publish) bool { return p.Exchange == exchange })
	if i < 0 {
		i, s.Publishes = len(s.Publishes), append(s.Publishes, Publish{Exchange: exchange})
	}
	p := &s.Publishes[i]
	p.Messages += seen.Messages
	for _, reach := range seen.Queues {
		p.Queues = append(p.Queues, reach.Queue)
	}
	p.Queues = sorted(p.Queues)
}

func (s *Service) addCall(call Call) {
	if i := slices.IndexFunc(s.Calls, func(c Call) bool { return c.Queue == call.Queue && c.Style == call.Style }); i >= 0 {
		s.Calls[i].Requests += call.Requests
	} else {
		s.Calls = append(s.Calls, call)
	}
}

func (s *Service) addAnswer(answer Answer) {
	if i := slices.IndexFunc(s.Answers, func(a Answer) bool { return a.Caller == answer.Caller && a.Style == answer.Style }); i >= 0 {
		s.Answers[i].Replies += answer.Replies
	} else {
		s.Answers = append(s.Answers, answer)
	}
}
