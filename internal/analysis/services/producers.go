package services

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

// inspectPublish asks for the return path even if the consumers that were seen have moved:
// an audit does not see every key, and a rollback must not cut the producer off.
func (in *inspector) inspectPublish(m *Move, p Publish) {
	s := in.sites[p.Exchange.Vhost]
	x, planned := s.Goal.Source.Exchange(p.Exchange.Name)
	for _, queue := range p.Queues {
		m.block(in.ofDestination(s, queue)...)
	}
	switch {
	case !planned:
		for _, queue := range p.Queues {
			in.needReturnByName(m, s, queue)
		}
	case !x.Modelled() || x.Type == amqpside.Delayed:
		m.block(Blocker{
			Code: "plugin-exchange", Blocks: Producers, Message: fmt.Sprintf("it publishes to exchange %q, whose type %s the target lacks", x.Name, x.Type),
			Fix: "Keep that publishing on RabbitMQ until it can do without the plugin.",
		})
	case !s.Goal.Exchange(x.Name).HasTopics():
		m.block(Blocker{
			Code: findings.ConfusedTopics.Code, Blocks: Producers, Fix: findings.ConfusedTopics.Fix,
			Message: fmt.Sprintf("it publishes to exchange %q, which has no topics, since they could be confused with another's", x.Name),
		})
	case !s.Goal.Exchange(x.Name).Return:
		m.Returns = append(m.Returns, p.Exchange)
	}
}

// ofCall is for a call whose server is not known, and so cannot be made part of the caller's move.
func (in *inspector) ofCall(caller string, call Call) []Blocker {
	s := in.sites[call.Queue.Vhost]
	isCarried := call.Style != traffic.InBody && s.Goal.Replies
	if isCarried || len(s.consumersOf(call.Queue.Name)) > 0 {
		return nil
	}
	code, message := describeUncarried(caller, call.Queue.Name, call.Style)
	return []Blocker{{Code: code, Blocks: Producers, Message: message, Fix: "Keep those calls on RabbitMQ while the queue's consumer is there."}}
}

// ofDestination tells what a queue says about those who publish to it.
func (in *inspector) ofDestination(s *site, queue string) (blockers []Blocker) {
	if q := s.queues[queue]; q != nil && q.Role == Delays {
		blockers = append(blockers, Blocker{
			Code: "delays", Blocks: Producers, Message: "it publishes to a delay queue", Fix: "Keep that publishing on RabbitMQ until the delay is replaced.",
		})
	}
	if f := s.frameworks.Queues[queue].Framework; f != nil && in.needsPorting(s, f) {
		blockers = append(blockers, Blocker{
			Code: noTransport, Blocks: Producers, Message: "it publishes to queues of " + f.Name + ", which has no transport for the target",
			Fix: "If it publishes with " + f.Name + ", keep that on RabbitMQ.",
		})
	}
	return blockers
}

// ofReturn is for one of the move's Returns.
func (in *inspector) ofReturn(m *Move, x Ref) Blocker {
	b := Blocker{
		Code: "needs-return", Blocks: Producers, Fix: fmt.Sprintf("Set return = true on exchange %q first.", x.Name),
		Message: "what it sends on the target would reach no consumer on RabbitMQ, and no queue that drains",
	}
	publishesThere := func(service string) bool {
		return slices.ContainsFunc(in.services[service].Publishes, func(p Publish) bool { return p.Exchange == x })
	}
	if !slices.ContainsFunc(m.Services, publishesThere) {
		b.Message = "what it sends to a mirrored twin by name reaches the queue on RabbitMQ only if some exchange has a return path"
	}
	return b
}

func (in *inspector) needReturnForReplies(m *Move, server *Queue) {
	for _, call := range in.called[server.Ref] {
		if call.Style == traffic.NamedQueue {
			in.needReturnByName(m, in.sites[server.Vhost], call.ReplyQueue)
		}
	}
}

// needReturnByName is for a queue that the move sends to by name. While that is mirrored, only
// the vhost's return queue takes such messages to its consumers, and any exchange's return makes one.
func (in *inspector) needReturnByName(m *Move, s *site, queue string) {
	_, own := slices.BinarySearchFunc(m.Queues, s.ref(queue), Ref.compare)
	if s.Goal.Return != nil || s.queues[queue] == nil || own {
		return
	}
	exchange := "amq.direct"
	for _, b := range in.bindings[s.Goal.Name][queue] {
		if x, _ := s.Goal.Source.Exchange(b.Source); x.Modelled() && !x.Internal {
			exchange = x.Name
		}
	}
	m.Returns = append(m.Returns, s.ref(exchange))
}
