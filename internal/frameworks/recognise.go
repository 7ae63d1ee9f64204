package frameworks

import (
	"regexp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Found is what was recognised in a vhost.
type Found struct {
	Frameworks []*Framework // in the table's order
	// Queues holds, by name, those that belong to a framework.
	Queues map[string]Member
}

// Count returns how many queues belong to the framework.
func (found Found) Count(f *Framework) (queues int) {
	for _, member := range found.Queues {
		if member.Framework == f {
			queues++
		}
	}
	return queues
}

// Member is a queue's place in its framework. That of any other queue is the zero value.
type Member struct {
	Framework  *Framework
	PerProcess bool
	// ByDefaultExchange is set if the framework sends to the queue by its name, past its bindings.
	ByDefaultExchange bool
}

// shape describes lasting queues. In its strings, $0 is the queue's name, and $1 and $2 are groups of it.
type shape struct {
	name *regexp.Regexp
	// route is a chain of bindings that leads to the queue, the nearest first.
	route []hop
	// besideFanout names an auto-delete fanout exchange that the vhost must have.
	besideFanout string
	// telling is set if the shape gives the framework away. Others are common, and
	// count only in a vhost where something else has.
	telling           bool
	byDefaultExchange bool
}

// hop describes a binding, by its key and the exchange that it comes from. What is unset matches anything.
type hop struct {
	kind     amqpside.ExchangeType
	exchange string
	like     *regexp.Regexp
	key      string
}

// Recognise finds the frameworks that use a vhost, and their queues.
func Recognise(v *amqpside.Vhost) Found {
	r := recogniser{vhost: v, into: map[destination][]amqpside.Binding{}, members: map[string]Member{}, present: map[*Framework]bool{}}
	for _, b := range v.Bindings {
		to := destination{b.Destination, b.ToExchange}
		r.into[to] = append(r.into[to], b)
	}
	for _, q := range v.Queues {
		if f := PerProcess(q); f != nil {
			r.add(q.Name, Member{Framework: f, PerProcess: true})
		}
	}
	for _, f := range All {
		if slices.ContainsFunc(v.Exchanges, f.ownsExchange) {
			r.present[f] = true
		}
		for _, s := range f.shared {
			if s.telling {
				r.claim(f, s)
			}
		}
	}
	found := Found{Queues: r.members}
	for _, f := range All {
		if !r.present[f] {
			continue
		}
		found.Frameworks = append(found.Frameworks, f)
		for _, s := range f.shared {
			if !s.telling {
				r.claim(f, s)
			}
		}
	}
	return found
}

type destination struct {
	name       string
	isExchange bool
}

type recogniser struct {
	vhost   *amqpside.Vhost
	into    map[destination][]amqpside.Binding
	members map[string]Member
	present map[*Framework]bool
}

func (r *recogniser) add(queue string, m Member) {
	r.members[queue] = m
	r.present[m.Framework] = true
}

// claim gives a framework the queues of a shape that have none yet.
func (r *recogniser) claim(f *Framework, s shape) {
	for _, q := range r.vhost.Queues {
		if _, taken := r.members[q.Name]; !taken && r.fits(q.Name, s) {
			r.add(q.Name, Member{Framework: f, ByDefaultExchange: s.byDefaultExchange})
		}
	}
}

func (r *recogniser) fits(queue string, s shape) bool {
	groups := s.name.FindStringSubmatchIndex(queue)
	if groups == nil {
		return false
	}
	expand := func(template string) string { return string(s.name.ExpandString(nil, template, queue, groups)) }
	if s.besideFanout != "" {
		x, _ := r.vhost.Exchange(expand(s.besideFanout))
		if x.Type != amqpside.Fanout || !x.AutoDelete {
			return false
		}
	}
	return r.leadsTo(destination{name: queue}, s.route, expand)
}

func (r *recogniser) leadsTo(to destination, route []hop, expand func(string) string) bool {
	if len(route) == 0 {
		return true
	}
	h := route[0]
	exchange, key := expand(h.exchange), expand(h.key)
	return slices.ContainsFunc(r.into[to], func(b amqpside.Binding) bool {
		x, _ := r.vhost.Exchange(b.Source)
		switch {
		case x.Type != h.kind, h.exchange != "" && x.Name != exchange, h.key != "" && b.RoutingKey != key:
			return false
		case h.like != nil && !h.like.MatchString(x.Name):
			return false
		}
		return r.leadsTo(destination{x.Name, true}, route[1:], expand)
	})
}
