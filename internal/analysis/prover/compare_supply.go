package prover

import (
	"fmt"
)

// supply is how one side brings messages to one queue.
type supply struct {
	*side
	queue  string
	feed   *feed
	routes *routes
}

func (v *side) supplyOf(queue string) *supply {
	f := v.feedOf(queue)
	return &supply{v, queue, f, v.routesToQueue(f)}
}

// includes returns the exchange if it can lead to the queue, or else nil.
func (s *supply) includes(exchange string) *exchange {
	x := s.exchanges[exchange]
	if _, included := s.feed.outlets[x]; !included {
		return nil
	}
	return x
}

// arrivingFrom is the messages that reach the queue once they are at the exchange.
func (s *supply) arrivingFrom(exchange string) *language {
	if exchange == "" && s.queues[s.queue] != nil {
		return s.withKey(s.queue)
	}
	if x := s.includes(exchange); x != nil {
		return s.arriving(s.routes, x)
	}
	return s.languages.nothing
}

// withKey is the messages that have the key.
func (p *solver) withKey(key string) *language {
	return p.languages.acceptedBy(p.add(p.newState(), keySteps(key, false), always))
}

// doubtFrom tells why the ways from the exchange to the queue cannot be modelled, or returns "".
func (s *supply) doubtFrom(exchange string) string {
	start := s.includes(exchange)
	if start == nil || s.feed.doubt.Verdict != Unknown {
		return ""
	}
	for _, x := range s.downstream(s.feed, start) {
		if x.Type == undeclared {
			return fmt.Sprintf("exchange %q is bound and not declared, so its type is not known", x.Name)
		}
		if doubt := s.doubtAbout(x, s.feed); doubt.Verdict == Unknown {
			return doubt.Reason
		}
	}
	return ""
}
