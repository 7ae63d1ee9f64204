package findings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// Findings about request and reply.
var (
	repliesOff = kind("replies-off", Warning, "An audit saw requests to the queue whose replies the bridge is not set to carry.",
		"Once the queue's consumer is on the target, its answers do not reach callers on RabbitMQ, and they time out.",
		"Set replies = true before the queue leaves mirror mode.")
	replyInBody = kind("reply-in-body", Warning, "An audit saw requests to the queue that have their reply address in the body or a header.",
		"The bridge carries only the reply-to property, so with any setting a caller gets no answer from a server on the other broker.",
		"Move the callers and the queue's consumers together, or have them use reply-to.")
	callerNeedsReturn = kind("caller-needs-return", Info, "An audit saw requests to a queue whose consumer is still on RabbitMQ, and the config does not carry requests from the target back to RabbitMQ.",
		"A caller that moves to the target before the queue's consumer gets no answers.",
		"Set return = true on the exchange, and replies = true, or move the callers last.")
	RepliesLikely = kind("replies-likely", Warning, "A queue's name, a client's own queue with no bindings, or what an audit saw suggests request and reply, and no request was observed.",
		"A server that moves to the target cannot answer callers on RabbitMQ, and they time out.",
		"Set replies = true. Run audit and give its JSON to --traffic, to see who calls whom.")
)

// inspectCalls finds, for each queue that got requests, what would keep the replies from their callers.
func (in *inspector) inspectCalls(clients *traffic.Clients) {
	if clients == nil {
		return
	}
	byQueue, replies := map[string][]traffic.Call{}, map[string]int{}
	for _, call := range clients.Calls {
		byQueue[call.Queue] = append(byQueue[call.Queue], call)
	}
	for _, a := range clients.Answers {
		replies[a.Queue] += a.Replies
	}
	for _, name := range slices.Sorted(maps.Keys(byQueue)) {
		q := in.plan.Queue(name)
		if q == nil || q.Mode == mapper.Skip {
			continue
		}
		var inBody, uncarried, stranded []traffic.Call
		var needs []string
		for _, call := range byQueue[name] {
			if call.Style == traffic.InBody {
				inBody = append(inBody, call)
				continue
			}
			if !call.ServerMayMove(in.plan) {
				uncarried = append(uncarried, call)
			}
			if lacking := call.CallerNeeds(in.plan); len(lacking) > 0 && q.Mode == mapper.Mirror {
				stranded, needs = append(stranded, call), append(needs, lacking...)
			}
		}
		if len(inBody) > 0 {
			in.Add(replyInBody, queue(name), "%s", describeCalls(inBody))
		}
		if len(uncarried) > 0 {
			f := in.Add(repliesOff, queue(name), "%s", describeCalls(uncarried))
			if replies[name] == 0 { // some clients set reply-to on every message
				f.Message += ", but no reply was seen"
			}
		}
		if len(stranded) > 0 {
			in.Add(callerNeedsReturn, queue(name), "%s", describeCalls(stranded)).
				Fix = fmt.Sprintf("Set %s, or move the callers last.", strings.Join(distinct(needs), " and "))
		}
	}
	in.inspectStrayReplies(clients)
}

// inspectStrayReplies finds the replies of a style of which no request was observed.
func (in *inspector) inspectStrayReplies(clients *traffic.Clients) {
	called := map[traffic.Style]bool{}
	for _, call := range clients.Calls {
		called[call.Style] = true
	}
	var servers []string
	messages := 0
	for _, a := range clients.Answers {
		if a.Queue == "" && !called[a.Style] && (a.Style == traffic.InBody || !in.plan.Replies) {
			servers, messages = append(servers, a.Server.Label()), messages+a.Replies
		}
	}
	if messages > 0 {
		in.Add(RepliesLikely, Object{"vhost", in.plan.Name}, "%s sent %s by name to clients' own queues, as a server does its replies", listNames(servers), term.Count(messages, "message")).
			Fix = "If the requests have a reply-to, set replies = true. If not, move the senders together with those clients. A longer audit may tell which."
	}
}

// describeCalls takes calls to one queue.
func describeCalls(calls []traffic.Call) string {
	var callers, addresses []string
	requests := 0
	for _, call := range calls {
		callers, addresses = append(callers, call.Caller.Label()), append(addresses, call.Address())
		requests += call.Requests
	}
	return fmt.Sprintf("queue %q got %s from %s, with %s", calls[0].Queue, term.Count(requests, "request"), listNames(callers), listSome(addresses, " or "))
}

// replyQueueName matches the words that people put in the names of reply queues.
var replyQueueName = regexp.MustCompile(`(^|[^A-Za-z])(?i:repl(y|ies)|responses?|rpc)($|[^a-z])|[a-z](Repl(y|ies)|Responses?|Rpc)($|[^a-z])`)

// OfReplyQueues finds the signs of request and reply in a topology whose clients were not
// observed. It leaves a framework's queues to the framework's finding.
func OfReplyQueues(plan *mapper.VhostPlan, seen *traffic.Vhost) []Finding {
	if plan.Replies || seen != nil && seen.Clients != nil && len(seen.Clients.Calls) > 0 {
		return nil
	}
	var signs []string
	bindings := plan.Router.QueueBindings()
	for _, q := range plan.Source.Queues {
		// A client's own queue that is bound to nothing waits for what is sent to its name.
		likely := replyQueueName.MatchString(q.Name) || frameworks.Private(q) && len(bindings[q.Name]) == 0
		call := traffic.Call{Style: traffic.NamedQueue, ReplyQueue: q.Name}
		if likely && !call.ServerMayMove(plan) && !strings.HasPrefix(q.Name, amqpside.ReservedPrefix) {
			signs = append(signs, q.Name)
		}
	}
	if len(signs) > 0 {
		members := frameworks.Recognise(plan.Source).Queues
		signs = slices.DeleteFunc(signs, func(name string) bool { return members[name].Framework != nil })
	}
	list := List{Vhost: plan.Name}
	if len(signs) > 0 {
		list.Add(RepliesLikely, Object{"vhost", plan.Name}, "replies are off, and these queues look like part of request and reply: %s", listNames(signs))
	}
	return list.Found
}
