package journal

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Plan is a vhost's plan, with its queues in the modes of their stages. It never changes.
type Plan struct {
	*mapper.VhostPlan
	Inputs
	// encoded is all that the plan is made from. Equal plans have equal bytes.
	encoded []byte
}

// Inputs are what a plan is made from, besides its topology. Their JSON is stored.
type Inputs struct {
	// Target is empty in a plan of format 1.
	Target    target.Address      `json:"target"`
	Options   mapper.VhostOptions `json:"options"`
	SharesVPN bool                `json:"shares_vpn"`
	// Stages holds those of the queues that have twins.
	Stages  map[string]Stage `json:"stages"`
	Orphans []Orphan         `json:"orphans,omitempty"`
	// Unbound holds, by queue, the bindings that an old definitions file may still
	// list, but that were removed. A file does not bring them back.
	Unbound map[string][]string `json:"unbound,omitempty"`
	// ReliedOn holds, by exchange with a topic template, the queues that it has fed since they were cut over.
	ReliedOn map[string][]string `json:"relied_on,omitempty"`
	// Invalid names the exchanges that applications declared where the config's templates do not fit together.
	Invalid []string `json:"invalid_templates,omitempty"`
	// Piles names the queues that have lost their consumers' selector, but whose twins may hold what it passed over.
	Piles []string `json:"piles,omitempty"`
}

// Stage returns a queue's stage, and whether the journal knows the queue or its orphan.
func (p *Plan) Stage(queue string) (stage Stage, known bool) {
	if stage, twinned := p.Stages[queue]; twinned {
		return stage, true
	}
	if o := p.OrphanOf(queue); o != nil {
		return o.Stage, true
	}
	return Skipped, false
}

// CutOver names the queues that have left the stage mirrored.
func (p *Plan) CutOver() (queues []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Stages)) {
		if p.Stages[name] != Mirrored {
			queues = append(queues, name)
		}
	}
	return queues
}

// IsFor reports whether the plan's twins are on that target.
func (p *Plan) IsFor(address target.Address, vpn string) bool {
	return len(p.Target.Nodes) == 0 || p.Target.SameBroker(address) && p.VPN == vpn
}

// Permits reports whether anything but a cutover may make the change. Between two
// modes, a twin's settings and subscriptions must change in the cutover's order.
func (p *Plan) Permits(change target.Change) bool {
	if change.Action == target.Create || change.Endpoint() == "" {
		return true
	}
	if dead, redirects := change.To[target.DeadMsgQueue].(string); redirects && p.StageOfTwin(dead) == Emptying {
		return false // what it gets now would be discarded with its copies
	}
	onReturnQueue := p.Return != nil && change.Endpoint() == p.Return.Endpoint
	for name, stage := range p.Stages {
		if (stage == Emptying || stage == Returning) && (onReturnQueue || p.Queue(name).Endpoint == change.Endpoint()) {
			return false
		}
	}
	return true
}

// Subscriptions returns those that are planned for a twin or one of the bridge's own queues.
func (p *Plan) Subscriptions(endpoint string) []string {
	for _, q := range p.OwnQueues() {
		if q.Endpoint == endpoint {
			return q.Subscriptions
		}
	}
	if q := p.queueOfTwin(endpoint); q != nil {
		return q.Subscriptions
	}
	return nil
}

// IsReadOnTarget reports whether a queue's consumers are on the target, at a twin that can be sent to by name.
func (p *Plan) IsReadOnTarget(queue string) bool {
	stage := p.Stages[queue]
	return (stage.Drains() || stage == Adopted) && p.Queue(queue).SelectorBy != mapper.ByEndpoint
}

// StageOfTwin returns Skipped for an endpoint that is no twin of the plan.
func (p *Plan) StageOfTwin(endpoint string) Stage {
	if q := p.queueOfTwin(endpoint); q != nil {
		return p.Stages[q.Name]
	}
	return Skipped
}

func (p *Plan) queueOfTwin(endpoint string) *mapper.QueuePlan {
	for i := range p.Queues {
		if q := &p.Queues[i]; q.Endpoint == endpoint && q.Mode != mapper.Skip {
			return q
		}
	}
	return nil
}

// WaitQueues names the queues whose messages must wait on RabbitMQ while their twins have no consumer.
func (p *Plan) WaitQueues() []string {
	return p.queuesWhoseTwin(func(t settings.Twin) bool { return t.Waits })
}

// MayBeWaitQueues names WaitQueues, and the queues that are wait queues if their messages have
// an expiration of their own: they dead-letter what expires, but their twins would keep it.
func (p *Plan) MayBeWaitQueues() []string {
	return p.queuesWhoseTwin(func(t settings.Twin) bool { return t.MayWait })
}

// DelayQueues names those of WaitQueues that are taken to have no consumers at all.
func (p *Plan) DelayQueues() []string {
	return p.queuesWhoseTwin(func(t settings.Twin) bool { return t.Delays })
}

func (p *Plan) queuesWhoseTwin(holds func(settings.Twin) bool) (queues []string) {
	twins, _ := settings.Map(p.VhostPlan)
	for i, q := range p.Queues {
		if holds(twins[i]) {
			queues = append(queues, q.Name)
		}
	}
	return queues
}

// Legacy returns a queue of the plan as RabbitMQ has it.
func (p *Plan) Legacy(queue string) amqpside.Queue {
	i, _ := p.Index(queue)
	return p.Source.Queues[i]
}

// Index finds a queue in Queues, and so in those of Source.
func (p *Plan) Index(queue string) (i int, found bool) {
	return slices.BinarySearchFunc(p.Queues, queue, func(q mapper.QueuePlan, name string) int { return strings.Compare(q.Name, name) })
}

// MayDrop reports whether RabbitMQ drops the messages that a queue's consumer is slow to take.
func (p *Plan) MayDrop(queue string) bool {
	limits := p.Router.Policies().Settings(p.Legacy(queue))
	return slices.ContainsFunc([]string{"message-ttl", "max-length", "max-length-bytes", "expires"}, func(key string) bool {
		_, set := limits[key]
		return set
	})
}

// Routes reports whether the plan's bindings lead the message to the queue.
func (p *Plan) Routes(m *amqpside.Message, queue string) bool {
	return slices.ContainsFunc(p.Router.Route(nil, m), func(i int) bool { return p.Source.Queues[i].Name == queue })
}

// LegacyBindings returns each queue's bindings, with no Destination.
func (p *Plan) LegacyBindings() map[string][]amqpside.Binding {
	return BindingsByQueue(p.Source)
}
