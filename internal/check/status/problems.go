package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Problem is one way in which messages are not flowing as planned.
type Problem struct {
	Code Code `json:"code"`
	// Queue is empty if it is not one queue's.
	Queue  string `json:"queue,omitempty"`
	Reason string `json:"reason"`
}

// Code is a kind of problem, for programs to go by.
type Code string

const (
	noTap         Code = "no-tap"
	noBridge      Code = "no-bridge"
	holding       Code = "holding"
	tapUnbound    Code = "tap-unbound"
	atLimit       Code = "at-limit"
	parked        Code = "parked"
	waiting       Code = "waiting"
	undrained     Code = "undrained"
	undeliverable Code = "undeliverable"
	halfCutOver   Code = "half-cut-over"
	rebound       Code = "rebound"
	blind         Code = "blind"
	bypassed      Code = "bypassed"
	drift         Code = "drift"
	unreachable   Code = "unreachable"
	targetDiffers Code = "target-differs"
	full          Code = "full"
	ingressOff    Code = "ingress-off"
	egressOff     Code = "egress-off"
	unforwarded   Code = "unforwarded"
	returnUnread  Code = "return-unread"
	repliesUnread Code = "replies-unread"
)

// mayPass reports whether a healthy bridge shows the problem for a moment.
func (p Problem) mayPass() bool {
	return p.Code == holding || p.Code == tapUnbound || p.Code == blind || p.Code == undrained || p.Code == unforwarded
}

// observation is all that was seen of a vhost.
type observation struct {
	Vhost
	plan *journal.Plan
	// notices are the bridges' own word that they are held up.
	notices []string
	// lacked are the plan's bindings that the tap does not have.
	lacked      []amqpside.Binding
	bypasses    []findings.Finding
	census      *census
	dialFailure error
}

type problemList []Problem

func (l *problemList) add(code Code, queue, format string, args ...any) {
	*l = append(*l, Problem{Code: code, Queue: queue, Reason: fmt.Sprintf(format, args...)})
}

// problems puts the causes before their likely effects.
func (o *observation) problems() []Problem {
	found := &problemList{}
	o.judgeBridge(found)
	o.judgeTarget(found)
	o.judgeRouting(found)
	o.judgeBacklogs(found)
	o.judgeStages(found)
	o.judgeDelays(found)
	return *found
}

func needsBridge(p *journal.Plan) bool {
	return len(p.Tap) > 0 || p.Return != nil || len(p.CutOver()) > 0
}

func (o *observation) judgeBridge(found *problemList) {
	switch {
	case o.Tap == nil && needsBridge(o.plan):
		found.add(noTap, "", "there is no tap, so nothing feeds the twins: run the bridge")
	case o.Tap != nil && o.Tap.Consumers == 0:
		found.add(noBridge, "", "no bridge consumes from the tap, which fills RabbitMQ's disk: run the bridge, or untap")
	}
	judgeNotices(found, o.notices)
}

func judgeNotices(found *problemList, notices []string) {
	for _, notice := range notices {
		found.add(holding, "", "the bridge is held up (%s)", notice)
	}
}

func (o *observation) judgeTarget(found *problemList) {
	judgeAccess(found, o.dialFailure)
	judgeAccess(found, o.census.down)
	if t := o.Target; t != nil {
		if len(t.Differences) > 0 {
			found.add(targetDiffers, "", "the target differs from the plan by %s: see apply --prune --dry-run", term.Count(len(t.Differences), "change"))
		}
		for _, s := range t.stranded {
			found.add(targetDiffers, s.Queue, "%s", s)
		}
	}
	o.census.judgeVPN(found, o.plan.VPN)
	for _, q := range o.Queues {
		if q.Twin != nil {
			o.census.judgeTwin(found, o.plan, q.Name, q.Twin.Name)
		}
	}
	for _, dead := range o.CatchAlls {
		if load := o.census.loads[dead.Name]; isFull(load.Intake) {
			found.add(full, "", "%s is full or nearly, at %d of %d bytes, and the target deletes the rejected messages that do not fit: empty it, or raise its quota",
				dead.Name, load.Used, load.Quota)
		}
	}
	o.judgeOwnQueue(found, o.Return, "the return queue", returnUnread, "what is published on the target does not reach RabbitMQ: run or reload the bridge")
	o.judgeOwnQueue(found, o.ReplyQueue, "the reply queue", repliesUnread, "callers on RabbitMQ get no replies: run or reload the bridge, and see that its username owns the queue")
}

func judgeAccess(found *problemList, failure error) {
	if failure != nil {
		found.add(unreachable, "", "the target cannot be used from here: %v", failure)
	}
}

// judgeOwnQueue takes nil for a queue that the plan lacks.
func (o *observation) judgeOwnQueue(found *problemList, queue *Endpoint, subject string, unread Code, consequence string) {
	if queue == nil {
		return
	}
	judgeEndpoint(found, "", subject, o.census.loads[queue.Name])
	if queue.lacksConsumers() {
		found.add(unread, "", "no bridge reads %s, so %s", subject, consequence)
	}
}

func (c *census) judgeVPN(found *problemList, name string) {
	if isFull(c.vpn) {
		found.add(full, "", "Message VPN %q is full or nearly, at %d of %d bytes", name, c.vpn.Used, c.vpn.Quota)
	} else if c.admin != nil && !c.vpn.Missing && c.vpn.Quota == 0 {
		found.add(full, "", "Message VPN %q has no spool, so it refuses every message: raise its maxMsgSpoolUsage", name)
	}
}

func (c *census) judgeTwin(found *problemList, p *journal.Plan, queue, twin string) {
	subject := fmt.Sprintf("the twin of queue %q", queue)
	load, exists := c.loads[twin]
	judgeEndpoint(found, queue, subject, load)
	// A queue that drops messages itself may have been given such a twin on purpose.
	if exists && load.Quota == 0 && p.Queue(queue) != nil && !p.MayDrop(queue) {
		found.add(full, queue, "%s has a quota of 0, so it keeps only its last message: raise that", subject)
	}
}

func judgeEndpoint(found *problemList, queue, subject string, load target.Load) {
	if isFull(load.Intake) {
		found.add(full, queue, "%s is full or nearly, at %d of %d bytes: it needs a consumer, or a larger quota", subject, load.Used, load.Quota)
	}
	if load.Shut {
		found.add(ingressOff, queue, "%s takes no messages: its ingress is off", subject)
	}
	if load.EgressOff {
		found.add(egressOff, queue, "%s delivers no messages: its egress is off", subject)
	}
}

// isFull allows that an endpoint refuses the message that would not fit, and so never quite reaches its quota.
func isFull(intake target.Intake) bool {
	return intake.Quota > 0 && intake.Used >= intake.Quota-intake.Quota/20
}

func (o *observation) judgeRouting(found *problemList) {
	for _, b := range o.lacked {
		found.add(tapUnbound, "", "the tap lacks the binding %s from exchange %q, so the twins miss what that routes", explain.BindingLabel(b), b.Source)
	}
	if len(o.Drift) > 0 {
		found.add(drift, "", "RabbitMQ and the definitions file have %s: export again, and reload the bridge", term.Count(len(o.Drift), "difference"))
	}
	for _, b := range o.blindNow() {
		found.add(blind, b.Queue, "the twin of queue %q may be missing messages from %s on, since %s", b.Queue, b.From.Format(time.RFC3339), b.Cause)
	}
	for _, f := range o.bypasses {
		if f.Waived == "" {
			found.add(bypassed, f.Object, "%s: drain it, or waive %s", f.Message, f.Code)
		}
	}
	for _, queue := range o.Rebound {
		found.add(rebound, queue, "moved queue %q is bound again on RabbitMQ: cutover unbinds it", queue)
	}
}

func (o *observation) judgeBacklogs(found *problemList) {
	for _, l := range o.Limits {
		if l.Used != nil && *l.Used >= l.Limit {
			found.add(atLimit, "", "%s is at its limit of %d %s, and refuses more", l.Queue, l.Limit, l.Unit)
		}
	}
	o.judgeWaiting(found)
	if o.Forwarding.isStuck() {
		found.add(unforwarded, "", "replies to callers on the target wait on RabbitMQ, and no bridge takes them")
	}
	if o.Parked > 0 {
		found.add(parked, "", "the parked queue holds %s: see parked list", term.Count(o.Parked, "message"))
	}
}

func (v *Vhost) judgeWaiting(found *problemList) {
	for _, w := range v.Waiting {
		found.add(waiting, w.Queue, "the twin of queue %q has not caught up: copies for it wait on RabbitMQ", w.Queue)
	}
}

func (o *observation) judgeStages(found *problemList) {
	waitQueues := o.plan.MayBeWaitQueues()
	for _, q := range o.Queues {
		switch {
		case q.Stage == journal.Emptying || q.Stage == journal.Returning:
			found.add(halfCutOver, q.Name, "queue %q is %s, and nothing feeds its twin until a cutover has finished", q.Name, q.Stage)
		case !q.Stage.Drains() || !q.RabbitMQ.holdsMessages() || !q.RabbitMQ.lacksConsumers():
		case slices.Contains(waitQueues, q.Name) && !q.Twin.hasConsumers(): // its messages are meant to wait there
		default:
			found.add(undrained, q.Name, "queue %q is %s and holds %s on RabbitMQ, but no bridge drains it", q.Name, q.Stage, term.Count(*q.RabbitMQ.Messages, "message"))
		}
	}
}
