package doctor

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// purpose is something that the bridge does on RabbitMQ, with the permissions that it takes.
type purpose struct {
	checkup.Check
	// needs is nil if it depends on a plan that there is not.
	needs []tap.Permission
}

var (
	ownQueues = checkup.Check{
		ID: "rabbitmq.own-queues", Claim: "The user may declare, fill and read the bridge's own queues", Needed: true,
		Consequence: "The bridge does not start, or stops at the first message that has to be parked or to wait.",
	}
	journaling = checkup.Check{
		ID: "rabbitmq.journal", Claim: "The user may write the journal", Needed: true,
		Consequence: "The bridge does not start.",
	}
	mirroring = checkup.Check{
		ID: "rabbitmq.mirror", Claim: "The user may give the tap each of its bindings", Needed: true,
		Consequence: "The bridge does not start, or twins miss what those bindings bring.",
	}
	draining = checkup.Check{
		ID: "rabbitmq.drain", Claim: "The user may look at and consume from each queue in drain or moved mode", Needed: true,
		Consequence: "A cutover is refused, and what reaches those queues does not get to their twins.",
	}
	moving = checkup.Check{
		ID: "rabbitmq.moved", Claim: "The user may unbind each queue in moved mode, and bind it again", Needed: true,
		Consequence: "A cutover to moved, or back from it, is refused.",
	}
	goingBack = checkup.Check{
		ID: "rabbitmq.way-back", Claim: "The user may put a twin's messages back, into a queue that it declares again if that is gone",
		Consequence: "A queue that has been deleted must be declared by hand before it can go back to mirror.",
	}
	returning = checkup.Check{
		ID: "rabbitmq.return", Claim: "The user may publish to each exchange with a return path, by the keys that are bound there", Needed: true,
		Consequence: "The first such message from the target holds up the whole return path.",
	}
	keepingReplyKey = checkup.Check{
		ID: "rabbitmq.reply-key", Claim: "The user may store and read the key for reply addresses", Needed: true,
		Consequence: "The first request of a caller on RabbitMQ holds up the tap, or its queue's drain.",
	}
	forwardingReplies = checkup.Check{
		ID: "rabbitmq.forwarding", Claim: "The user may declare and read the queues that take replies to callers on the target", Needed: true,
		Consequence: "The first request from the target holds up the whole return path.",
	}
	returningAny = checkup.Check{
		ID: "rabbitmq.return-any-key", Claim: "The user may publish to those exchanges by other keys too",
		Consequence: "One message from the target with such a key holds up the whole return path.",
	}
)

// purposesOf lists those that the config's modes and the stages in effect call for. s may be nil.
func purposesOf(s *journal.Standing, keepsJournal bool) []purpose {
	someQueue := "queue"
	if s != nil && len(s.Plan.Queues) > 0 {
		someQueue = s.Plan.Queues[0].Name
	}
	purposes := []purpose{{ownQueues, bridge.OwnPermissions(someQueue)}}
	if keepsJournal {
		purposes = append(purposes, purpose{journaling, journal.Permissions()})
	}
	if s == nil {
		return append(purposes, purpose{Check: mirroring})
	}
	purposes = append(purposes, mirrorPurpose(s))
	purposes = append(purposes, cutoverPurposes(s)...)
	purposes = append(purposes, returnPurposes(s.Plan.VhostPlan)...)
	if s.Plan.Replies {
		purposes = append(purposes, purpose{keepingReplyKey, bridge.ReplyKeyPermissions()}, purpose{forwardingReplies, forwarding.Permissions()})
	}
	return slices.DeleteFunc(purposes, func(p purpose) bool { return len(p.needs) == 0 })
}

func mirrorPurpose(s *journal.Standing) purpose {
	return purpose{mirroring, tap.ToBind(s.Plan.Source, tap.Durable().Tap, slices.Concat(s.Plan.Tap, s.Wanted.Plan.Tap))}
}

func cutoverPurposes(s *journal.Standing) []purpose {
	drain, move, back := purpose{Check: draining}, purpose{Check: moving}, purpose{Check: goingBack}
	modes, bindings := s.Modes(s.Plan), s.Plan.LegacyBindings()
	for _, q := range s.Plan.Queues {
		both := []mapper.Mode{q.Mode, modes[q.Name]}
		isMoved := slices.Contains(both, mapper.Moved)
		if !isMoved && !slices.Contains(both, mapper.Drain) {
			continue
		}
		drain.needs = append(drain.needs, tap.Permission{Right: tap.ReadQueue, Name: q.Name}, tap.Permission{Right: tap.InspectQueue, Name: q.Name})
		if isMoved {
			move.needs = append(move.needs, tap.ToBind(s.Plan.Source, q.Name, bindings[q.Name])...)
		}
		back.needs = append(back.needs, toGoBack(s.Plan.Legacy(q.Name))...)
		if modes[q.Name] == mapper.Mirror && s.Live != nil && isGone(s.Live, q.Name) {
			back.Needed, back.Consequence = true, "A queue that is to go back to mirror is gone, and the cutover cannot declare it."
		}
	}
	return []purpose{drain, move, back}
}

func toGoBack(q amqpside.Queue) []tap.Permission {
	needs := []tap.Permission{{Right: tap.WriteExchange, Name: ""}, {Right: tap.ConfigureQueue, Name: q.Name}}
	if exchange, deadLetters := q.Arguments["x-dead-letter-exchange"].(string); deadLetters {
		needs = append(needs, tap.Permission{Right: tap.WriteExchange, Name: exchange})
	}
	return needs
}

func isGone(live *amqpside.Vhost, queue string) bool {
	return !slices.ContainsFunc(live.Queues, func(q amqpside.Queue) bool { return q.Name == queue })
}

func returnPurposes(p *mapper.VhostPlan) []purpose {
	const unboundKey = "topicbridge.any-key"
	bound, others := purpose{Check: returning}, purpose{Check: returningAny}
	keyed := map[string]bool{}
	for i, x := range p.Exchanges {
		exchange := p.Source.Exchanges[i]
		if !x.Return || exchange.Internal {
			continue
		}
		write := tap.Permission{Right: tap.WriteExchange, Name: x.Name}
		bound.needs = append(bound.needs, write)
		if exchange.Type == amqpside.Topic {
			keyed[x.Name] = true
			others.needs = append(others.needs, write, tap.Permission{Right: tap.WriteTopic, Name: x.Name, Key: unboundKey})
		}
	}
	for _, b := range p.Source.Bindings {
		if keyed[b.Source] {
			bound.needs = append(bound.needs, tap.Permission{Right: tap.WriteTopic, Name: b.Source, Key: keyMatching(b.RoutingKey)})
		}
	}
	return []purpose{bound, others}
}

// keyMatching makes up a routing key that a topic binding takes.
func keyMatching(pattern string) string {
	words := amqpside.Words(pattern)
	for i, word := range words {
		if word == "*" || word == "#" {
			words[i] = "x"
		}
	}
	return strings.Join(words, ".")
}
