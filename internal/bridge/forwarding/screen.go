package forwarding

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// privatePrefix starts the topics that Solace makes for one client.
const privatePrefix = "#P2P/"

// Screen keeps replies, which the bridge sends with its own rights, from all that a plan owns on the target.
type Screen struct {
	Plan *journal.Plan
	// legacyQueues holds the queue of each twin.
	legacyQueues map[string]string
	// topics matches those of the exchanges, and any other that a twin subscribes to.
	topics *topicside.Router
}

// NewScreen returns the screen of a plan.
func NewScreen(p *journal.Plan) *Screen {
	s := &Screen{Plan: p, legacyQueues: map[string]string{}}
	var subscribers []topicside.Endpoint
	for _, x := range p.Exchanges {
		subscribers = append(subscribers, topicside.Endpoint{Subscriptions: x.AllTopics()})
	}
	for _, q := range p.Queues {
		if q.Mode != mapper.Skip {
			s.legacyQueues[q.Endpoint] = q.Name
			subscribers = append(subscribers, topicside.Endpoint{Subscriptions: q.Subscriptions})
		}
	}
	s.topics, _ = topicside.NewRouter(subscribers) // only a selector can make it fail
	return s
}

// For returns the screen of a plan, which is s itself if that has not changed. s may be nil.
func (s *Screen) For(p *journal.Plan) *Screen {
	if s != nil && s.Plan == p {
		return s
	}
	return NewScreen(p)
}

// LegacyQueue returns the queue whose twin is at the address, or "".
func (s *Screen) LegacyQueue(a Address) string {
	if !a.To.Queue {
		return ""
	}
	return s.legacyQueues[a.To.Name]
}

// Check tells why no reply may be sent to the address.
func (s *Screen) Check(a Address) error {
	if err := s.check(a); err != nil {
		return fmt.Errorf("%.300q is no address for replies: %w", a.To.String(), err)
	}
	return nil
}

func (s *Screen) check(a Address) error {
	name := a.To.Name
	private := a.kind() != durable && strings.HasPrefix(name, privatePrefix)
	if err := checkName(a, private); err != nil {
		return err
	}
	switch root := s.Plan.SharedRoot; {
	case !a.To.Queue && strings.HasPrefix(name, s.Plan.ReplyTopic()+"/"):
		return nil // that of a caller on RabbitMQ, whose signature is checked when the reply gets there
	case isBridges(name):
		return errors.New("it is the bridge's own")
	case root != "" && !private && !strings.HasPrefix(name, root+"/") && s.LegacyQueue(a) == "":
		return fmt.Errorf("vhosts share the Message VPN, and it is not under this one's root %q", root)
	case a.To.Queue && s.isTwin(name) && !s.Plan.IsReadOnTarget(s.LegacyQueue(a)):
		return errors.New("it is a twin that no application reads")
	case !a.To.Queue && len(s.topics.Route(nil, name, nil)) > 0:
		return errors.New("it is a topic of an exchange or a twin")
	default:
		return nil
	}
}

func checkName(a Address, private bool) error {
	switch name := a.To.Name; {
	case a.kind() == durable:
		return topicside.CheckQueueName(name)
	case !private:
		return topicside.CheckTopic(name)
	case !topicside.Fits(name) || !utf8.ValidString(name):
		return errors.New("it is too long, or not UTF-8 text")
	default:
		return nil
	}
}

// isBridges looks at every level, since a root or Solace's prefix may come first.
func isBridges(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(level string) bool {
		return strings.HasPrefix(level+".", amqpside.ReservedPrefix)
	})
}

func (s *Screen) isTwin(name string) bool {
	return s.legacyQueues[name] != "" || slices.ContainsFunc(s.Plan.Orphans, func(o journal.Orphan) bool { return o.Twin == name })
}
