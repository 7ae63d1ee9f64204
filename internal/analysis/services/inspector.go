package services

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/refusals"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// inspector finds what blocks a move.
type inspector struct {
	*roster
	findings map[subject][]*findings.Finding
	// general holds, by vhost, the errors that are about no queue or exchange.
	general  map[string][]Blocker
	bindings map[string]map[string][]amqpside.Binding // by vhost and queue
	// called holds the calls that reached each queue.
	called map[Ref][]traffic.Call
}

type subject struct {
	kind string
	Ref
}

func newInspector(r *roster) *inspector {
	in := &inspector{
		roster: r, findings: map[subject][]*findings.Finding{}, general: map[string][]Blocker{},
		bindings: map[string]map[string][]amqpside.Binding{}, called: map[Ref][]traffic.Call{},
	}
	for _, f := range findings.Unfolded(r.in.Findings) {
		about := subject{f.Kind, Ref{f.Vhost, f.Object}}
		in.findings[about] = append(in.findings[about], f)
		if isOpenError(f) && f.Kind != "queue" && f.Kind != "exchange" {
			in.general[f.Vhost] = append(in.general[f.Vhost], blockerOf(f, Cutover))
		}
	}
	for vhost, s := range r.sites {
		in.bindings[vhost] = s.Goal.Router.QueueBindings()
		if s.clients() == nil {
			continue
		}
		for _, call := range s.clients().Calls {
			in.called[s.ref(call.Queue)] = append(in.called[s.ref(call.Queue)], call)
		}
	}
	return in
}

func isOpenError(f *findings.Finding) bool { return f.Severity == findings.Error && f.Waived == "" }

func blockerOf(f *findings.Finding, step Step) Blocker {
	return Blocker{Code: f.Code, Blocks: step, Message: f.Message, Fix: f.Fix}
}

func refusal(code string, step Step, q *Queue, why string) []Blocker {
	if why == "" {
		return nil
	}
	return []Blocker{{Code: code, Blocks: step, Refused: true, Message: fmt.Sprintf("queue %q %s", q.Name, why)}}
}

// inspect gives a move its blockers, and the state that follows from them.
func (in *inspector) inspect(m *Move) {
	done := len(m.Queues) > 0
	for _, ref := range m.Queues {
		q := in.queue(ref)
		m.block(in.ofQueue(q)...)
		in.needReturnForReplies(m, q)
		done = done && q.OnTarget()
	}
	for _, name := range m.Services {
		in.inspectService(m, in.services[name], done)
	}
	m.Returns = sortedRefs(m.Returns)
	for _, x := range m.Returns {
		m.block(in.ofReturn(m, x))
	}
	slices.SortFunc(m.Blockers, func(a, b Blocker) int {
		return cmp.Or(a.Blocks.rank()-b.Blocks.rank(), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix))
	})
	m.Blockers = slices.Compact(m.Blockers)
	switch {
	case slices.ContainsFunc(m.Blockers, func(b Blocker) bool { return b.Blocks == Cutover }):
		m.State = Blocked
	case done:
		m.State = Done
	default:
		m.State = Open
	}
}

// ofQueue also lowers the queue's Goal to what its blockers leave.
func (in *inspector) ofQueue(q *Queue) []Blocker {
	s := in.sites[q.Vhost]
	blockers := slices.Concat(in.ofCutover(s, q), in.ofRollback(s, q), in.ofSwitchOff(s, q))
	if q.Mode() != mapper.Moved {
		blockers = append(blockers, in.ofFinish(s, q)...)
	}
	for _, b := range blockers {
		switch {
		case b.Blocks == Cutover && b.Refused:
			q.Goal = mapper.Mirror
		case b.Blocks == Finish && q.Goal == mapper.Moved:
			q.Goal = mapper.Drain
		}
	}
	return blockers
}

func (s *site) refusalOf(q *Queue, step refusals.Step) string {
	i, _ := slices.BinarySearchFunc(s.Goal.Queues, q.Name, func(p mapper.QueuePlan, name string) int { return cmp.Compare(p.Name, name) })
	return refusals.OfKind(s.Goal.Source.Queues[i], &s.Goal.Queues[i], step)
}

func (in *inspector) ofCutover(s *site, q *Queue) []Blocker {
	switch {
	case q.stage.Halfway:
		return []Blocker{{
			Code: "halfway", Blocks: Cutover, Message: fmt.Sprintf("queue %q is %s, halfway through a cutover", q.Name, q.Stage),
			Fix: "Unless that cutover is still running, run it again.",
		}}
	case q.OnTarget() && q.hasConsumers():
		return []Blocker{{
			Code: "left-behind", Blocks: Cutover, Message: fmt.Sprintf("queue %q is %s, but still has consumers on RabbitMQ", q.Name, q.Stage),
			Fix: "Stop them: while they run, the bridge does not drain it.",
		}}
	case q.OnTarget():
		return nil
	}
	blockers := slices.Concat(
		refusal("queue-kind", Cutover, q, s.refusalOf(q, refusals.Step{Drains: true, Discards: true})),
		in.general[q.Vhost], in.ofFramework(s, q.Name),
	)
	if in.in.CompetingBridges {
		blockers = append(blockers, Blocker{Code: "competing-bridges", Blocks: Cutover, Refused: true, Message: refusals.CompetingBridges})
	}
	if !utf8.ValidString(q.Name) {
		blockers = append(blockers, refusal("queue-name", Cutover, q, "has a name that is not UTF-8, which a config can match only by a glob")...)
	}
	return blockers
}

const (
	noTransport = "no-transport"
	repliesOff  = "replies-off"
)

func (in *inspector) isWaived(code string, about subject) bool {
	return slices.ContainsFunc(in.findings[about], func(f *findings.Finding) bool { return f.Code == code && f.Waived != "" })
}

// needsPorting takes a waiver of the framework's finding to say that someone has seen to it.
func (in *inspector) needsPorting(s *site, f *frameworks.Framework) bool {
	return f.Transport == "" && !in.isWaived(findings.FrameworkCode(f), subject{"framework", s.ref(f.ID)})
}

func (in *inspector) ofFramework(s *site, queue string) (blockers []Blocker) {
	f := s.frameworks.Queues[queue].Framework
	if f == nil {
		return nil
	}
	if in.needsPorting(s, f) {
		b := Blocker{
			Code: noTransport, Blocks: Cutover, Message: f.Name + " has no transport for the target, so a consumer that moves needs another client",
			Fix: fmt.Sprintf("%s Waive %q when the new consumers are ready.", f.Advice, findings.FrameworkCode(f)),
		}
		if f.Replies == frameworks.InBody {
			b.Message += ". Its reply address is in the body, so callers must move with their servers"
		}
		blockers = append(blockers, b)
	}
	if f.Replies.NeedsBridge() && !s.Goal.Replies && s.clients() == nil {
		blockers = append(blockers, Blocker{
			Code: repliesOff, Blocks: Cutover, Fix: "Set replies = true, or give --traffic an audit that shows who calls.",
			Message: "callers that use " + f.Name + " would get no replies",
		})
	}
	return blockers
}

// ofSkipped is for a queue that a service consumes, and that has no twin. A temporary queue
// on the target stands in for one that goes with its client, but not for a lasting one.
func (in *inspector) ofSkipped(s *site, service, queue string) []Blocker {
	if s.Usage[queue].Private || !slices.Contains(s.untwinned[queue], service) || in.isWaived(findings.Skipped.Code, subject{"queue", s.ref(queue)}) {
		return nil
	}
	return []Blocker{{
		Code: "no-twin", Blocks: Cutover, Message: fmt.Sprintf("%q consumes queue %q, which the config skips, so nothing on the target keeps its messages", service, queue),
		Fix: fmt.Sprintf("Give it a twin, or keep that consumer on RabbitMQ. If that is planned, or a temporary queue will do, waive %q for it.", findings.Skipped.Code),
	}}
}

func (in *inspector) ofRollback(s *site, q *Queue) []Blocker {
	if refusals.HasTopicEndpoint(s.Goal.Queue(q.Name)) && !q.OnTarget() {
		return nil // it cannot leave, for the same reason
	}
	return slices.Concat(refusal("queue-kind", Rollback, q, s.refusalOf(q, refusals.Step{PutsBack: true})), in.ofBindings(s, q, Rollback))
}

func (in *inspector) ofBindings(s *site, q *Queue, step Step) (blockers []Blocker) {
	v := s.Goal.Source
	for _, b := range in.bindings[q.Vhost][q.Name] {
		_, err := keys.Bindable(v, b, v.BrokerVersion)
		if err != nil && v.BrokerVersion != "" {
			blockers = append(blockers, refusal("unbindable-key", step, q, "needs a binding again, and "+err.Error())...)
		}
	}
	return blockers
}

func (in *inspector) ofFinish(s *site, q *Queue) []Blocker {
	blockers := slices.Concat(refusal("verdict", Finish, q, refusals.OfVerdict(q.Verdict)), in.ofBindings(s, q, Finish))
	for _, f := range in.findings[subject{"queue", q.Ref}] {
		if isOpenError(f) {
			blockers = append(blockers, blockerOf(f, Finish))
		}
	}
	if why := in.pastTap(s, q); why != "" {
		blockers = append(blockers, Blocker{
			Code: "past-the-tap", Blocks: Finish, Message: fmt.Sprintf("queue %q %s", q.Name, why),
			Fix: "Keep it in drain mode until those producers send to the twin by name.",
		})
	}
	return blockers
}

// pastTap tells of messages that only the legacy queue gets. A cutover to moved waits until none come.
func (in *inspector) pastTap(s *site, q *Queue) string {
	switch member := s.frameworks.Queues[q.Name]; {
	case s.pastTap[q.Name] != "":
		return "was seen to get messages by " + s.pastTap[q.Name]
	case member.ByDefaultExchange:
		return "is fed by " + member.Framework.Name + " through the default exchange"
	case len(in.bindings[q.Vhost][q.Name]) == 0 && q.Role != DeadLetters:
		return "has no bindings, so the default exchange feeds it"
	default:
		return ""
	}
}

func (in *inspector) ofSwitchOff(s *site, q *Queue) (blockers []Blocker) {
	for _, m := range s.delayed[q.Name] {
		if !m.Replaced {
			blockers = append(blockers, Blocker{
				Code: "delays", Blocks: SwitchOff, Message: fmt.Sprintf("its delayed messages wait in %s", m),
				Fix: `Replace the delay in the applications, and then give the delay queues delays = "replaced".`,
			})
		}
	}
	for _, f := range in.findings[subject{"queue", q.Ref}] {
		if f.BarsExact && q.Verdict == prover.Bridged || f.Code == findings.SelectorPileUp.Code {
			blockers = append(blockers, blockerOf(f, SwitchOff))
		}
	}
	return blockers
}

func (in *inspector) inspectService(m *Move, service *Service, done bool) {
	for _, ref := range service.Unplanned {
		m.block(Blocker{
			Code: "unplanned-queue", Blocks: Cutover, Message: fmt.Sprintf("%q consumes queue %q, which the plan lacks", service.Name, ref.Name),
			Fix: "Export the definitions again.",
		})
	}
	for _, ref := range service.Listens {
		if !done {
			m.block(in.ofFramework(in.sites[ref.Vhost], ref.Name)...)
			m.block(in.ofSkipped(in.sites[ref.Vhost], service.Name, ref.Name)...)
		}
	}
	for _, call := range service.Calls {
		m.block(in.ofCall(service.Name, call)...)
	}
	for _, p := range service.Publishes {
		for _, f := range in.findings[subject{"exchange", p.Exchange}] {
			if isOpenError(f) {
				m.block(blockerOf(f, Producers))
			}
		}
		in.inspectPublish(m, p)
	}
}
