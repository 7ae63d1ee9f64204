package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
)

// A listener is a consumer on the target that subscribes to a topic, and has no twin.
// It gets only what passes through the tap, since a drain sends by name.

// TapGap is an exchange from which some queues get messages that the tap does not.
type TapGap struct {
	Exchange string
	Queues   []string
	// Attribute closes the gap in the exchange's block, and Block is all of that.
	Attribute, Block string
}

// DrainGaps finds those of the plan's draining queues.
func DrainGaps(p *mapper.VhostPlan) []TapGap {
	var drained []amqpside.Binding
	for _, b := range p.Source.Bindings {
		if q := p.Queue(b.Destination); !b.ToExchange && q != nil && q.Mode == mapper.Drain {
			drained = append(drained, b)
		}
	}
	if len(drained) == 0 {
		return nil
	}
	return gapsOf(p, newCover(p.Source, p.Tap), drained)
}

// ListenerGaps finds those of some skipped queues together, since one's block would replace another's.
func ListenerGaps(p *mapper.VhostPlan, queues []string) []TapGap {
	byQueue := p.Router.QueueBindings()
	var bindings []amqpside.Binding
	for _, queue := range queues {
		bindings = append(bindings, byQueue[queue]...)
	}
	return gapsOf(p, newCover(p.Source, extraTaps(p)), bindings)
}

func gapsOf(p *mapper.VhostPlan, tapped cover, bindings []amqpside.Binding) (gaps []TapGap) {
	untapped := map[string][]amqpside.Binding{}
	for _, b := range bindings {
		if x, _ := p.Source.Exchange(b.Source); x.Modelled() && !tapped.has(b) {
			untapped[b.Source] = append(untapped[b.Source], b)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(untapped)) {
		var queues []string
		for _, b := range untapped[name] {
			queues = append(queues, b.Destination)
		}
		x, _ := p.Source.Exchange(name)
		gap := TapGap{Exchange: name, Queues: distinct(queues), Attribute: tapAttribute(x, p.Exchange(name).TapKeys, untapped[name])}
		gap.Block = namedBlock("exchange", name, gap.Attribute)
		// Only here does the block tap more than is bound already.
		if x.RoutesAs() == amqpside.Headers && p.Router.Alternate(name) != "" {
			gap.Block += " /* its alternate exchange then gets nothing */"
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// tapAttribute repeats the keys that are tapped already, since a later block replaces them.
func tapAttribute(x amqpside.Exchange, tapKeys []string, bindings []amqpside.Binding) string {
	if kind := x.RoutesAs(); kind != amqpside.Direct && kind != amqpside.Topic {
		return `tap = "all"`
	}
	keys := slices.Clone(tapKeys)
	for _, b := range bindings {
		keys = append(keys, b.RoutingKey)
	}
	keys = distinct(keys)
	for i, key := range keys {
		keys[i] = hcltext.Quote(key)
	}
	return "tap = [" + strings.Join(keys, ", ") + "]"
}

func (in *inspector) inspectDrained() {
	for _, gap := range DrainGaps(in.plan) {
		in.Add(UntappedDrain, exchange(gap.Exchange), "what exchange %q sends to draining %s reaches no topic", gap.Exchange, ListQueues(gap.Queues)).
			Fix = "If any consumer on the target listens to its topics, give this vhost: " + gap.Block
	}
}

// inspectSkipped counts only on the config's extra keys, since the tap loses the others when their queues drain.
func (in *inspector) inspectSkipped(own map[string][]amqpside.Binding) {
	tapped := newCover(in.plan.Source, extraTaps(in.plan))
	for _, q := range in.plan.Queues {
		if q.Mode != mapper.Skip {
			continue
		}
		var blocks []string
		for _, gap := range gapsOf(in.plan, tapped, own[q.Name]) {
			blocks = append(blocks, gap.Block)
		}
		f := in.Add(Skipped, queue(q.Name), "queue %q is skipped", q.Name)
		if len(q.Untold) > 0 {
			f.Fix += fmt.Sprintf(" They leave out whatever depends on %s, so first add that level to the topic of exchange %q.", q.Untold[0].Lacks, q.Untold[0].Exchange)
		}
		if len(blocks) > 0 {
			f.Fix += " It will get only what the tap does, so give this vhost: " + strings.Join(blocks, " and ")
		}
	}
}

// isExtraTap reports whether one of the config's tap attributes made the binding.
func isExtraTap(b amqpside.Binding) bool {
	return !b.ToExchange && strings.HasPrefix(b.Destination, amqpside.ReservedPrefix)
}

func extraTaps(p *mapper.VhostPlan) (extra []amqpside.Binding) {
	for _, b := range p.Source.Bindings {
		if isExtraTap(b) {
			extra = append(extra, b)
		}
	}
	return extra
}

// widelyTapped finds the exchanges whose extra keys take messages that no lasting queue is bound for.
func (in *inspector) widelyTapped() map[string]bool {
	extra := extraTaps(in.plan)
	if len(extra) == 0 {
		return nil
	}
	var lasting []amqpside.Binding
	for _, b := range in.plan.Source.Bindings {
		if q := in.plan.Queue(b.Destination); !b.ToExchange && q != nil && q.Mode != mapper.Skip {
			lasting = append(lasting, b)
		}
	}
	bound, wide := newCover(in.plan.Source, lasting), map[string]bool{}
	for _, b := range extra {
		if !bound.has(b) {
			wide[b.Source] = true
		}
	}
	return wide
}
