package journal

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Wanted is where a config says that a vhost should go. The config may be stale,
// so Next takes from it only what cannot lose a message.
type Wanted struct {
	Config *config.Config
	// Plan is the config's own, from its definitions file or else from the live broker.
	Plan   *mapper.VhostPlan
	Target target.Address
	// Live is nil without the management API. It must have been read after the
	// plan in effect was, or it could undo what a cutover did in between.
	Live *amqpside.Vhost
	// Taken tells, by queue, why the name that the config gives its twin is not free: somebody else may be using it.
	Taken map[string]string
	// KeepsTaxonomy leaves all topics and twins' names as they are in effect, for a process that cannot see a change through.
	KeepsTaxonomy bool

	// Stages are a cutover's. These queues also take their options from the config,
	// and keep the bindings that they have on RabbitMQ.
	Stages map[string]Stage
	// Prune gives up the return paths, extra tap keys and moved queues' bindings that the config lacks,
	// the topics that only tap keys hold on to, and the promises about moved queues' keys.
	Prune bool
	// EndReplies gives up the replies, if the config lacks them.
	EndReplies bool
	// Whole also plans what the bridge has no use for: the file's queues that RabbitMQ
	// lacks, and those that come and go with a client.
	Whole bool
}

// Modes returns the mode that the config gives each queue of the plan.
func (w Wanted) Modes(p *Plan) map[string]mapper.Mode {
	topology := applications(p.VhostPlan)
	options := w.options(topology)
	modes := map[string]mapper.Mode{}
	for _, q := range topology.Queues {
		modes[q.Name] = configuredMode(q, options)
		if stage, known := p.Stage(q.Name); known && stage != Mirrored {
			modes[q.Name] = modeWithTwin(q, options)
		}
	}
	return modes
}

// Due names the queues whose stage is not their configured mode. A delay queue is as far moved as it can be once it drains.
func (w Wanted) Due(p *Plan) (queues []string) {
	delayQueues := sync.OnceValue(p.DelayQueues)
	for name, mode := range w.Modes(p) {
		stage, known := p.Stage(name)
		if stage == Draining && mode == mapper.Moved && slices.Contains(delayQueues(), name) {
			continue
		}
		if known && !stage.Rests(mode) && (stage != Mirrored || mode != mapper.Skip) {
			queues = append(queues, name)
		}
	}
	slices.Sort(queues)
	return queues
}

// KeptExchanges names those that have a return path, extra tap keys or a promise about keys which the config does not give them,
// or that keep their topics only for the sake of their tap keys.
func (w Wanted) KeptExchanges(p *Plan) (exchanges []string) {
	configured := w.options(applications(p.VhostPlan)).Exchanges
	relied := sync.OnceValue(p.reliances)
	for _, x := range p.Exchanges {
		o := configured[x.Name]
		forListeners := x.WidensTap() && !x.SameTopics(o) && !x.Return && len(relied()[x.Name].queues) == 0
		if x.Return && !o.Return || lacksTapKeys(o, x.ExchangeOptions) || forListeners || differInPromise(x.ExchangeOptions, o) {
			exchanges = append(exchanges, x.Name)
		}
	}
	return exchanges
}

// KeepsNaming reports whether the plan names topics otherwise than the config does.
func (w Wanted) KeepsNaming(p *Plan) bool {
	return p.Options.Naming != w.options(amqpside.Vhost{Name: p.Name}).Naming
}

func (w Wanted) options(v amqpside.Vhost) mapper.VhostOptions {
	all, _ := w.Config.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}})
	options := all.Vhosts[v.Name]
	options.VPN, options.Broker = w.Plan.VPN, ""
	return options
}

func configuredMode(q amqpside.Queue, options mapper.VhostOptions) mapper.Mode {
	if frameworks.Private(q) {
		return cmp.Or(options.Queues[q.Name].Mode, mapper.Skip)
	}
	return cmp.Or(options.Queues[q.Name].Mode, mapper.Mirror)
}

// modeWithTwin is the mode of a queue that has a twin already. A per-process queue
// that the config says nothing of is rolled back to a mirror, before it is skipped.
func modeWithTwin(q amqpside.Queue, options mapper.VhostOptions) mapper.Mode {
	if frameworks.PerProcess(q) != nil && !q.Exclusive {
		return cmp.Or(options.Queues[q.Name].Mode, mapper.Mirror)
	}
	return configuredMode(q, options)
}

// Next returns the plan that follows last, which may be nil. If nothing changes, that is last itself.
func (w Wanted) Next(last *Plan) (*Plan, error) {
	return newMerge(w, last).plan(last)
}

// AsGiven takes the config's own plan for a vhost that has no journal to merge it with.
func (w Wanted) AsGiven() *Plan {
	p := &Plan{VhostPlan: w.Plan, Inputs: Inputs{Target: w.Target, Options: w.options(*w.Plan.Source), SharesVPN: w.Plan.SharedRoot != "", Stages: map[string]Stage{}}}
	for _, q := range w.Plan.Queues {
		if q.Mode != mapper.Skip {
			p.Stages[q.Name] = firstStage(q.Mode)
		}
	}
	return p
}

// CheckTarget refuses a config whose target is not the one that the twins are on.
func (w Wanted) CheckTarget(versions Versions) error {
	v := versions.Newest()
	if v == nil || v.Plan.IsFor(w.Target, w.Plan.VPN) {
		return nil
	}
	return fmt.Errorf("its twins are in Message VPN %q at %s, but this config has %q at %s: correct the config, or move on purpose with `topicbridge retarget`",
		v.Plan.VPN, v.Plan.Target, w.Plan.VPN, w.Target)
}
