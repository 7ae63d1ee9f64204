package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

const frameworkPrefix = "framework-"

var kindOfFramework = frameworkKinds()

func frameworkKinds() map[*frameworks.Framework]*Kind {
	kinds := map[*frameworks.Framework]*Kind{}
	for _, f := range frameworks.All {
		severity, transport := Warning, fmt.Sprintf("%s has no transport for Solace, so its applications cannot move as they are.", f.Name)
		if f.Transport != "" {
			severity, transport = Info, fmt.Sprintf("Its applications can move with %s.", f.Transport)
		}
		when := fmt.Sprintf("The vhost has queues or exchanges as %s declares them.", f.Name)
		kinds[f] = kind(FrameworkCode(f), severity, when, transport+" "+f.Caveat, f.Advice)
	}
	return kinds
}

// routine are the kinds that a framework's queues have as a matter of course, and that need no decision.
var routine = []*Kind{QuorumQueue, StorageSetting, SettingRounded, versionDifference, hashBeforeLiteral}

func (f Finding) isOneOf(kinds ...*Kind) bool {
	return slices.ContainsFunc(kinds, func(k *Kind) bool { return k.Code == f.Code })
}

// FoldFrameworks adds a finding for each framework of the vhost, in place of those that it explains.
func (l *List) FoldFrameworks(p *mapper.VhostPlan, found frameworks.Found) {
	for _, framework := range found.Frameworks {
		explains := func(f Finding) bool {
			member := found.Queues[f.Object]
			switch {
			case f.Kind != "queue" || member.Framework != framework:
				return false
			case f.isOneOf(Skipped):
				return member.PerProcess
			case f.isOneOf(DefaultExchangeLikely):
				return member.ByDefaultExchange
			case f.isOneOf(replyInBody):
				return framework.Replies == frameworks.InBody
			case f.isOneOf(repliesOff):
				return framework.Replies.NeedsBridge()
			default:
				return f.isOneOf(callerNeedsReturn, QueueLifetime) || f.isOneOf(routine...)
			}
		}
		queuesWith := func(k *Kind) (queues []string) {
			for _, f := range l.Found {
				if f.isOneOf(k) && explains(f) {
					queues = append(queues, f.Object)
				}
			}
			return slices.Compact(queues)
		}

		said := []string{fmt.Sprintf("%s has %s", framework.Name, term.Count(found.Count(framework), "queue"))}
		if unseen := queuesWith(DefaultExchangeLikely); len(unseen) > 0 {
			said = append(said, fmt.Sprintf("it sends to %s by the default exchange, which a mirror cannot see, so a mirrored twin misses those messages", ListQueues(unseen)))
		}
		if replies := describeReplies(framework, p.Replies); replies != "" {
			said = append(said, replies)
		}
		if untwinned := queuesWith(Skipped); len(untwinned) > 0 {
			said = append(said, fmt.Sprintf("there is no twin for %s", term.Count(len(untwinned), "per-process queue")))
		}
		if outlived := queuesWith(QueueLifetime); len(outlived) > 0 {
			said = append(said, fmt.Sprintf("RabbitMQ may delete %s, while a twin is durable and goes on filling", ListQueues(outlived)))
		}
		if bridged := queuesWith(hashBeforeLiteral); len(bridged) > 0 {
			said = append(said, fmt.Sprintf("some messages reach %s only through the bridge", ListQueues(bridged)))
		}
		l.Fold(l.New(kindOfFramework[framework], Object{"framework", framework.ID}, "%s", strings.Join(said, "; ")), explains)
	}
}

func describeReplies(f *frameworks.Framework, carried bool) string {
	switch {
	case f.Replies == frameworks.InBody:
		return "its reply address is in the body, so replies break unless a caller and its servers move together"
	case f.Replies.NeedsBridge() && !carried:
		return "replies from a server on the target do not reach their callers unless you set replies = true"
	case f.Replies == frameworks.ToEndpoint:
		return "its servers may not answer a caller on the target that uses a temporary queue"
	default:
		return ""
	}
}

// Moot returns findings that the vhost would have if its per-process queues had twins.
// A waiver for one of them is no mistake, though it has nothing left to waive.
func Moot(p *mapper.VhostPlan) []Finding {
	kinds := slices.Concat(routine, []*Kind{QueueLifetime, defaultExchangeOnly, DefaultExchangeLikely, renamed, UnmappedSetting, MaxLength, Overflow})
	moot := List{Vhost: p.Name}
	untwinned := map[string]bool{}
	for i, q := range p.Queues {
		if q.Options.Mode != "" || frameworks.PerProcess(p.Source.Queues[i]) == nil {
			continue
		}
		untwinned[q.Name] = true
		for _, k := range kinds {
			moot.Add(k, queue(q.Name), "")
		}
	}
	for _, b := range p.Source.Bindings {
		if x, _ := p.Source.Exchange(b.Source); x.AutoDelete && !b.ToExchange && untwinned[b.Destination] {
			moot.Add(autoDeleteExchange, exchange(x.Name), "")
		}
	}
	return moot.Found
}

// FrameworkCode is the code of a framework's finding.
func FrameworkCode(f *frameworks.Framework) string { return frameworkPrefix + f.ID }

// IsFramework reports whether a code is that of a framework's finding.
func IsFramework(code string) bool { return strings.HasPrefix(code, frameworkPrefix) }
