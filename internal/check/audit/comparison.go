package audit

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// comparison holds three answers for one message: RabbitMQ's, the plan's given
// all its keys, and the bridge's, which sees no BCC.
type comparison struct {
	observation
	planned, bridge mapper.Decision
	exchange        *mapper.ExchangePlan
	example         probe.Probe
	// offTemplate is set if a key breaks the key template, and offTemplateShown once a queue's report says so.
	offTemplate, offTemplateShown bool
}

func (c *comparison) exchangeUnknown() bool { return c.exchange == nil && c.Visible.Exchange != "" }

// judge counts the message for the queue at that index of the plan, and reports whether it got there.
func (c *comparison) judge(q *traffic.Queue, index int) (routed bool) {
	// The tap stands in for a moved queue, which may be gone from RabbitMQ.
	routed = slices.Contains(c.Queues, q.Name) || q.Mode == mapper.Moved && slices.Contains(c.planned.RabbitMQ, index) && c.reachedTap
	if routed {
		q.Messages++
	}
	flags := &q.Flags
	if !q.Mode.Tapped() {
		flags = &q.IfMirrored
	}
	problem, flagged := c.problem(index, routed)
	if flagged {
		flags.Raise(problem, c.example)
	} else if routed {
		c.checkKey(flags)
		c.offTemplateShown = c.offTemplateShown || c.offTemplate && q.Mode.Tapped()
	}
	switch {
	case !routed || q.Mode == mapper.Skip:
	case q.Mode == mapper.Drain: // its twin gets whatever it got, by whichever way
		q.ByName++
	case flagged:
	case slices.Contains(c.bridge.Subscribed, index):
		q.Subscribed++
	default:
		q.ByName++
	}
	return routed
}

// problem tells why a tap would not give the queue's twin what RabbitMQ gave the queue.
func (c *comparison) problem(index int, routed bool) (traffic.Kind, bool) {
	planned, forwarded := slices.Contains(c.planned.RabbitMQ, index), slices.Contains(c.bridge.RabbitMQ, index)
	switch {
	case routed && c.Visible.Exchange == "":
		return traffic.DefaultExchange, true
	case routed && c.exchangeUnknown():
		return traffic.UnknownExchange, true
	case routed && !planned:
		return traffic.DriftExtra, true
	case planned && !routed:
		return traffic.DriftMissing, true
	case routed && !forwarded:
		return traffic.BCCMissed, true
	case !routed && forwarded && c.planned.Tapped: // the bridge can only misroute what the tap takes
		return traffic.BCCAlternate, true
	default:
		return traffic.Kind{}, false
	}
}

func (c *comparison) checkKey(flags *traffic.Flags) {
	key := c.Visible.RoutingKey
	switch topic := c.exchange.TopicOf(key, c.Visible.Headers); {
	case strings.Count(topic, "/") >= topicside.MaxTopicLevels:
		flags.Raise(traffic.KeyTooDeep, c.example)
	case !topicside.Fits(topic):
		flags.Raise(traffic.KeyTooLong, c.example)
	}
	if promised := c.exchange.MaxKeyWords; promised > 0 && len(amqpside.Words(key)) > promised {
		flags.Raise(traffic.OverMaxKeyWords, c.example)
	}
	if c.offTemplate {
		flags.Raise(traffic.OffKeyTemplate, c.example)
	}
}
