package explain

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Lines tells the answer with the bindings and subscriptions behind it.
func (a Answer) Lines() []string {
	plan, m := a.decider.Plan(), a.probe.Message()
	lines := []string{fmt.Sprintf("message  vhost %q, %s", plan.Name, a.probe)}
	if a.Error != "" {
		return append(lines, "RabbitMQ would refuse it: "+a.Error)
	}
	lines = append(lines, "topic    "+a.topicText())
	if x := plan.Exchange(m.Exchange); x != nil && x.KeyTemplate != "" && !x.KeepsPromise(m.RoutingKey) {
		lines = append(lines, "promise  broken, so the verdicts do not cover this message: keys have the form "+x.KeyTemplate)
	}
	paths, subscriptions := plan.Router.Explain(m), a.decider.Explain(m)
	for _, name := range a.RabbitMQ {
		target := "sent to it by name by the bridge"
		switch q := plan.Queue(name); {
		case slices.Contains(a.Subscribed, name):
			target = "subscription " + subscriptions[name]
			if q.SelectorBy != mapper.ByBridge {
				target += ", selector " + q.Selector
			}
		case q.SelectorBy == mapper.ByEndpoint && q.Mode.Tapped():
			target = "parked: a topic endpoint cannot be sent to by name"
		case q.Mode == mapper.Skip:
			target = "nothing: the queue is skipped"
		case q.Mode == mapper.Drain:
			target = "drained from the legacy queue"
		case m.Exchange == "":
			target = "send it by name to queue " + q.Endpoint + "; a tap does not see the default exchange"
		}
		lines = append(lines, "queue    "+name, "  RabbitMQ  "+Path(paths[name]), "  target    "+target)
	}
	if len(a.RabbitMQ) == 0 {
		lines = append(lines, "No modelled binding leads it to a queue.")
	}
	return lines
}

func (a Answer) topicText() string {
	plan, m := a.decider.Plan(), a.probe.Message()
	x := plan.Exchange(m.Exchange)
	switch {
	case a.Topic != nil:
		return *a.Topic
	case x == nil:
		return "none: the default exchange has no topics"
	case !x.HasTopics():
		return "none: the exchange has no topics, since they could be confused with " + rivalOf(plan, x.Name)
	}
	switch topic := x.TopicOf(m.RoutingKey, m.Headers); {
	case topic == "":
		return fmt.Sprintf("none: %s has no place for a key that is not of the form %s", x.Layout, x.KeyTemplate)
	case !topicside.Fits(topic):
		return "none: it would be over Solace's 250 bytes or 128 levels"
	default:
		return "none: " + topic + " would reach a twin whose queue does not get the message"
	}
}

func rivalOf(plan *mapper.VhostPlan, exchange string) string {
	for _, c := range plan.Confusions {
		if c.Exchange == exchange {
			return fmt.Sprintf("those of exchange %q, as in %s", c.Other, c.Topic)
		}
	}
	return "those of a template"
}
