package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// A value that these rules cannot read is left for mapRest to report.

func (m *queueMapper) mapType() {
	switch m.queue.Type {
	case amqpside.Classic:
		delete(m.left, "queue-type") // a twin is just that
	case amqpside.Quorum:
		m.note(findings.QuorumQueue, "is a quorum queue")
	case amqpside.Stream:
		m.note(findings.StreamQueue, "is a stream")
	default:
		m.note(findings.UnmappedSetting, "is of type %s", m.queue.Type)
	}
	m.set("queue-type", nil)
	switch {
	case m.queue.Exclusive:
		m.note(findings.QueueLifetime, "is exclusive")
	case m.queue.AutoDelete:
		m.note(findings.QueueLifetime, "is auto-delete")
	case !m.queue.Durable:
		m.note(findings.QueueLifetime, "is not durable")
	}
	m.drop("expires", findings.QueueLifetime)
}

func (m *queueMapper) mapConsumers() {
	access := "non-exclusive"
	if m.left.Flag("single-active-consumer") {
		access = "exclusive"
	}
	m.set("single-active-consumer", semp.Object{"accessType": access})

	if levels, ok := m.left.Number("max-priority"); ok {
		if levels > maxPriority {
			m.note(findings.SettingOutOfRange, "has priorities up to %d, and Solace counts all above %d as %[2]d", levels, maxPriority)
		}
		m.set("max-priority", semp.Object{"respectMsgPriorityEnabled": levels > 0})
	}
}

func (m *queueMapper) mapTTL() {
	mirrored := m.plan.Mode == mapper.Mirror
	if millis, ok := m.left.Number("message-ttl"); ok && millis >= 0 {
		seconds := max(roundUp(millis, 1000), 1) // 0 would mean for ever
		switch {
		case seconds > maxTTLSeconds:
			m.drop("message-ttl", findings.SettingOutOfRange)
		case m.fate.keepsAll() && !mirrored:
			m.set("message-ttl", nil)
		default:
			if seconds*1000 != millis {
				m.note(findings.SettingRounded, "has a TTL of %d ms, which becomes %d s", millis, seconds)
			}
			m.set("message-ttl", semp.Object{"maxTtl": seconds})
		}
	}
	if bound := int64(m.plan.Options.MirrorTTL.Seconds()); mirrored && bound > 0 {
		if own, _ := m.Attributes["maxTtl"].(int64); own == 0 || bound < own {
			m.Attributes["maxTtl"] = min(bound, maxTTLSeconds)
		}
	}
	m.Attributes["respectTtlEnabled"] = mirrored || !m.fate.keepsAll()
}

func roundUp(n, unit int64) int64 { return n/unit + min(n%unit, 1) }

func (m *queueMapper) mapDeliveryLimit() {
	const key, quorumDefault = "delivery-limit", int64(20)
	if _, given := m.left[key]; !given && m.queue.Type == amqpside.Quorum && m.vhost.BrokerVersion != "" && !m.vhost.OlderThan(4, 0) {
		m.left[key] = amqpside.Setting{Value: quorumDefault, Policy: byDefault}
	}
	switch limit, ok := m.left.Number(key); {
	case !ok || m.queue.Type != amqpside.Quorum: // no other type has one
	case limit < 0 || m.fate.keepsAll():
		m.set(key, semp.Object{"redeliveryEnabled": true, "maxRedeliveryCount": int64(0)})
	case limit > maxRedeliveries:
		m.drop(key, findings.SettingOutOfRange)
	default: // both count redeliveries, but on Solace 0 means for ever
		m.set(key, semp.Object{"redeliveryEnabled": limit > 0, "maxRedeliveryCount": limit})
	}
}

func (m *queueMapper) mapDeadLettering() {
	exchange, ok := m.left.Text("dead-letter-exchange")
	if !ok {
		return
	}
	if f := m.fate; exchange == "" && !f.isWaitQueue && (f.problem != "" || f.queue != nil && f.queue.Mode.Tapped()) && m.plan.Mode == mapper.Mirror {
		m.note(findings.DefaultExchangeDeadLetters, "dead-letters through the default exchange")
	}
	var attributes semp.Object
	switch f := m.fate; {
	case f.isWaitQueue:
		m.note(findings.RetryLoop, "is a wait queue, and stays on RabbitMQ")
	case f.problem != "":
		m.note(findings.DeadLettering, "%s", f.problem)
		if f.queue != nil {
			attributes = semp.Object{"deadMsgQueue": f.queue.Endpoint}
		}
	case f.waitQueue != nil:
		// Solace's redelivery delay is no match: only JCSMP and JMS consumers get it, on a rollback, and it blocks their flow.
		m.note(findings.RetryLoop, "retries through queue %q after %d ms, which its twin will not do", f.waitQueue.Name, f.delayMillis)
	case f.queue == nil:
		m.note(findings.DeadLettersDropped, "dead-letters to exchange %s, which leads to no queue", show(m.left["dead-letter-exchange"].Value))
	default:
		attributes = semp.Object{"deadMsgQueue": f.queue.Endpoint}
		if f.expires && !m.Delays && m.plan.Options.Delays == "" && m.plan.Mode == mapper.Mirror {
			m.note(findings.MayDelay, "expires messages into queue %q", f.queue.Name)
		}
	}
	for _, key := range []string{"dead-letter-exchange", "dead-letter-routing-key", "dead-letter-strategy"} {
		m.set(key, attributes)
	}
}

func (m *queueMapper) mapLength() {
	const megabyte = 1_000_000 // if Solace means 2^20, the twin holds a little more
	_, limited := m.left["max-length"]
	m.drop("max-length", findings.MaxLength)
	if size, ok := m.left.Number("max-length-bytes"); ok && size >= 0 {
		quota, megabytes := "maxMsgSpoolUsage", max(roundUp(size, megabyte), 1) // 0 would keep one message
		if m.plan.SelectorBy == mapper.ByEndpoint {
			quota = "maxSpoolUsage"
		}
		limited = true
		if megabytes > maxSpoolMB {
			m.note(findings.SettingOutOfRange, "may hold %d bytes, and a twin %d MB", size, maxSpoolMB)
		} else if megabytes*megabyte != size {
			m.note(findings.SettingRounded, "may hold %d bytes, which becomes %d MB", size, megabytes)
		}
		m.set("max-length-bytes", semp.Object{quota: min(megabytes, maxSpoolMB)})
	}
	switch overflow, given := m.left.Text("overflow"); {
	case overflow == "reject-publish":
		m.set("overflow", semp.Object{"rejectMsgToSenderOnDiscardBehavior": "always"})
	case given:
		m.drop("overflow", findings.Overflow)
	case limited:
		m.note(findings.Overflow, "drops its oldest messages when it is full")
	}
}

// storagePrefixes start the keys that only tune how RabbitMQ keeps a queue.
var storagePrefixes = strings.Fields(`ha- queue-mode queue-version queue-master-locator queue-leader-locator quorum- initial-cluster-size
	target-group-size max-in-memory- stream- max-segment-size`)

func (m *queueMapper) mapRest() {
	for _, key := range slices.Sorted(maps.Keys(m.left)) {
		if slices.ContainsFunc(storagePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			m.drop(key, findings.StorageSetting)
		} else {
			m.drop(key, findings.UnmappedSetting)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.queue.Arguments)) {
		if !strings.HasPrefix(name, "x-") {
			m.left[name] = amqpside.Setting{Value: m.queue.Arguments[name]}
			m.note(findings.UnmappedSetting, "has the argument %q, which RabbitMQ ignores too: it lacks the prefix x-", name)
			m.set(name, nil)
		}
	}
}
