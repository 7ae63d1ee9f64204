// Package settings maps a queue's arguments and policies to its twin's
// attributes. Each becomes an attribute or a finding.
package settings

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Twin holds the settings of one twin.
type Twin struct {
	// Attributes are what to provision in the queue's present mode.
	Attributes semp.Object
	Rows       []Row // sorted by name
	// Delays is set, in every mode, for a delay queue of a Mechanism.
	Delays bool
	// Waits is set, in every mode, for a delay queue, and for any other that dead-letters
	// what outlives its TTL where the twin would not pass that on likewise. Unless a
	// consumer takes them from the twin, such messages must be left on RabbitMQ.
	Waits bool
	// MayWait is set with Waits, and also if that is so of the messages that have an expiration.
	MayWait bool
}

// Row tells what becomes of one setting.
type Row struct {
	Name, Value string
	From        string
	Becomes     string
	Deferred    bool
}

// sempDefaults are the values that deferred attributes have in mirror mode,
// where RabbitMQ owns the limits and the dead-lettering.
var sempDefaults = semp.Object{
	"deadMsgQueue": "#DEAD_MSG_QUEUE", "maxMsgSpoolUsage": int64(5000), "maxSpoolUsage": int64(5000),
	"redeliveryEnabled": true, "maxRedeliveryCount": int64(0),
}

// Solace's ranges.
const (
	maxTTLSeconds   = math.MaxUint32
	maxRedeliveries = 255
	maxSpoolMB      = 6_000_000
	maxPriority     = 9
)

// Map returns the settings of each twin, in the order of the plan's queues.
func Map(p *mapper.VhostPlan) ([]Twin, []findings.Finding) {
	list := &findings.List{Vhost: p.Name}
	g := newDeadLetterGraph(p)
	fates := g.fates
	delays, fed := map[string]bool{}, map[string]bool{}
	for _, m := range g.mechanisms() {
		for _, queue := range m.Queues {
			delays[queue] = true
		}
		for _, queue := range m.Feeds {
			fed[queue] = true
		}
	}
	twins := make([]Twin, len(p.Queues))
	for i := range p.Queues {
		q := &p.Queues[i]
		hasConsumers := fed[q.Name] || fates[i].waitQueue != nil || q.Options.Delays == mapper.DelaysNo
		twin := Twin{Delays: delays[q.Name], Waits: delays[q.Name] || fates[i].waits()}
		twin.MayWait = twin.Waits || fates[i].keepsAll() && !hasConsumers
		if q.Mode == mapper.Skip {
			twins[i] = twin
			continue
		}
		m := &queueMapper{
			Twin: twin, list: list, vhost: p.Source, queue: p.Source.Queues[i], plan: q, fate: fates[i],
			left: p.Router.Policies().Settings(p.Source.Queues[i]),
		}
		twins[i] = m.mapAll()
	}
	return twins, list.Found
}

type queueMapper struct {
	Twin
	list  *findings.List
	vhost *amqpside.Vhost
	queue amqpside.Queue
	plan  *mapper.QueuePlan
	fate  fate
	// left holds the settings that have no row yet.
	left amqpside.Settings
}

func (m *queueMapper) mapAll() Twin {
	m.Attributes = semp.Object{"accessType": "non-exclusive", "respectMsgPriorityEnabled": false, "respectTtlEnabled": true, "maxTtl": int64(0)}
	m.mapType()
	m.mapConsumers()
	m.mapTTL()
	m.mapDeliveryLimit()
	m.mapDeadLettering()
	m.mapLength()
	m.mapRest()
	slices.SortFunc(m.Rows, func(a, b Row) int { return cmp.Compare(a.Name, b.Name) })
	return m.Twin
}

func (m *queueMapper) note(k *findings.Kind, format string, args ...any) {
	m.list.Add(k, findings.Object{Kind: "queue", Name: m.queue.Name}, "queue %q %s", m.queue.Name, fmt.Sprintf(format, args...))
}

// set gives a setting its row and the twin the attributes.
func (m *queueMapper) set(key string, attributes semp.Object) {
	setting, given := m.left[key]
	if !given {
		return
	}
	delete(m.left, key)
	row := Row{Name: key, Value: show(setting.Value), From: origin(setting)}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		row.Becomes = strings.TrimSpace(fmt.Sprintf("%s %s=%v", row.Becomes, name, attributes[name]))
		m.Attributes[name] = attributes[name]
		if initial, deferred := sempDefaults[name]; deferred && m.plan.Mode == mapper.Mirror {
			m.Attributes[name], row.Deferred = initial, true
		}
	}
	if setting.Policy == byDefault {
		row.From = "default"
	}
	m.Rows = append(m.Rows, row)
}

// byDefault stands as the policy of a setting that RabbitMQ supplies by itself.
var byDefault = new(amqpside.Policy)

// drop gives a setting a row with no attributes, and the finding that says why.
func (m *queueMapper) drop(key string, k *findings.Kind) {
	if setting, given := m.left[key]; given {
		m.note(k, "has %s %s", key, show(setting.Value))
		m.set(key, nil)
	}
}

func show(value any) string {
	text, _ := amqpside.Table{"": value}.MarshalJSON() // every Table value encodes
	return string(text[len(`{"":`) : len(text)-1])
}

func origin(s amqpside.Setting) string {
	switch {
	case s.Policy == nil:
		return "argument"
	case s.Operator:
		return "operator policy " + s.Policy.Name
	default:
		return "policy " + s.Policy.Name
	}
}
