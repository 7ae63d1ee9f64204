package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// ReplyWarnings says what becomes of request and reply when the consumers of some queues
// leave RabbitMQ. plan has the modes that the queues will have then. seen may be nil.
func ReplyWarnings(plan *mapper.VhostPlan, seen *traffic.Vhost, leaving []string) []string {
	if len(leaving) == 0 {
		return nil
	}
	var clients *traffic.Clients
	if seen != nil {
		clients = seen.Clients
	}
	in := &inspector{List: List{Vhost: plan.Name}, plan: plan}
	in.inspectCalls(clients)
	calledByLeavers := queuesCalledBy(cmp.Or(clients, new(traffic.Clients)), leaving)

	var warnings []string
	explained := map[string]bool{}
	for _, f := range slices.Concat(in.Found, OfReplyQueues(plan, seen)) {
		switch {
		case f.Code == RepliesLikely.Code:
			warnings = append(warnings, fmt.Sprintf("Replies may break: %s. %s", f.Message, f.Fix))
		case f.Code != callerNeedsReturn.Code && slices.Contains(leaving, f.Object):
			warnings = append(warnings, fmt.Sprintf("Replies will break: %s. %s", f.Message, f.Fix))
			explained[f.Object] = true
		case f.Code != repliesOff.Code && calledByLeavers[f.Object] && plan.Queue(f.Object).Mode == mapper.Mirror:
			warnings = append(warnings, fmt.Sprintf("A caller leaves before its server: %s. %s", f.Message, f.Fix))
		}
	}
	warnings = append(warnings, frameworkReplyWarnings(plan, slices.DeleteFunc(slices.Clone(leaving), func(q string) bool { return explained[q] }))...)
	switch {
	case len(warnings) > 0 || plan.Replies:
		return warnings
	case clients == nil:
		return []string{"Replies are not carried across unless replies = true. With --traffic, cutover tells who would miss them."}
	default:
		return []string{"Replies are not carried across unless replies = true. The audit saw none that these queues would lose."}
	}
}

// queuesCalledBy finds the queues that the consumers of some queues send requests to. A client
// is known to consume from a queue if it answers that queue's requests, or has its replies sent there.
func queuesCalledBy(clients *traffic.Clients, queues []string) map[string]bool {
	consumers := map[traffic.Client]bool{}
	for _, a := range clients.Answers {
		if slices.Contains(queues, a.Queue) {
			consumers[a.Server] = true
		}
	}
	called := map[string]bool{}
	for _, call := range clients.Calls {
		if consumers[call.Caller] || slices.Contains(queues, call.ReplyQueue) {
			called[call.Queue] = true
		}
	}
	return called
}

func frameworkReplyWarnings(plan *mapper.VhostPlan, leaving []string) (warnings []string) {
	found := frameworks.Recognise(plan.Source)
	for _, f := range found.Frameworks {
		queues := slices.DeleteFunc(slices.Clone(leaving), func(q string) bool { return found.Queues[q].Framework != f })
		if len(queues) > 0 && (f.Replies == frameworks.InBody || f.Replies.NeedsBridge() && !plan.Replies) {
			warnings = append(warnings, fmt.Sprintf("%s has %s, and %s.", f.Name, ListQueues(queues), describeReplies(f, plan.Replies)))
		}
	}
	return warnings
}
