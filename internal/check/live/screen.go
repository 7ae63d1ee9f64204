package live

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

// screen sets aside the given messages that cannot serve as probes.
func (s *subject) screen(given []probe.Probe) (probes []probe.Probe, unsent []Unsent) {
	unsent = []Unsent{}
	for _, p := range given {
		reason := s.obstacle(p)
		if err := s.plan.Router.CheckPublish(p.Message()); err != nil {
			reason = "RabbitMQ would refuse it: " + err.Error()
		}
		if reason == "" {
			probes = append(probes, p)
		} else {
			unsent = append(unsent, Unsent{p, reason})
		}
	}
	return probes, unsent
}

// maxHeaderBytes keeps a message's headers within RabbitMQ's default frame.
const maxHeaderBytes = 120_000

// obstacle tells why a probe cannot be sent through the copy, or returns "".
func (s *subject) obstacle(p probe.Probe) string {
	x, _ := s.topology.Exchange(p.Exchange)
	_, blind := p.Headers["BCC"]
	switch {
	case p.Exchange == "":
		return "a tap cannot see the default exchange, so only drain mode carries it"
	case blind:
		return "a tap cannot see BCC keys, so only drain mode carries it"
	case !x.Modelled() || x.IsBrokers():
		return "its exchange cannot be copied"
	case len(p.RoutingKey) > amqpside.MaxKeyBytes || hasLongName(p.Headers) || len(amqpside.MarshalValue(p.Headers)) > maxHeaderBytes:
		return "RabbitMQ would refuse it: its key, a header's name or its headers are too long"
	default:
		return ""
	}
}

func hasLongName(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, hasLongName)
	case amqpside.Table:
		for name, item := range v {
			if len(name) > amqpside.MaxKeyBytes || hasLongName(item) {
				return true
			}
		}
	}
	return false
}
