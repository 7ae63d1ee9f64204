package starter

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
)

// Vhost is what the config says of one vhost.
type Vhost struct {
	Name, VPN string
	// Port leads to its VPN, unless the top-level target's does.
	Port *config.Address
	// Root keeps it apart in a shared VPN, or is "".
	Root string

	// Frameworks names those that use it.
	Frameworks []string
	Replies    bool
	// DelayLevels are globs for a framework's delay queues, which need no twins.
	DelayLevels []string
	// Unseen are the queues that a framework sends to by the default exchange.
	Unseen []string
	// RepliesInBody names the frameworks whose replies the bridge cannot carry.
	RepliesInBody []string

	twins int
}

func newVhost(p *mapper.VhostPlan) Vhost {
	found := frameworks.Recognise(p.Source)
	signs := findings.List{Found: findings.OfReplyQueues(p, nil)}
	signs.FoldFrameworks(p, found)
	v := Vhost{Name: p.Name, VPN: p.VPN, Replies: slices.ContainsFunc(signs.Found, findings.Finding.CallsForReplies)}
	for _, f := range found.Frameworks {
		v.Frameworks = append(v.Frameworks, f.Name)
		if f.Replies == frameworks.InBody {
			v.RepliesInBody = append(v.RepliesInBody, f.Name)
		}
	}
	for _, q := range p.Queues {
		member := found.Queues[q.Name]
		glob, delays := delayLevels(member.Framework, q.Name)
		if delays && !slices.Contains(v.DelayLevels, glob) {
			v.DelayLevels = append(v.DelayLevels, glob)
		}
		if !delays && q.Mode != mapper.Skip {
			v.twins++
		}
		if member.ByDefaultExchange {
			v.Unseen = append(v.Unseen, q.Name)
		}
	}
	return v
}

// delayLevels returns the glob for a queue and its like, if it is one of a framework's delay levels.
func delayLevels(f *frameworks.Framework, queue string) (glob string, found bool) {
	if f == nil {
		return "", false
	}
	for _, prefix := range f.DelayLevels {
		if strings.HasPrefix(queue, prefix) {
			return prefix + "*", true
		}
	}
	return "", false
}

// HasBlock reports whether there is anything to say of it.
func (v Vhost) HasBlock() bool {
	return v.Port != nil || v.Root != "" || v.Replies || len(v.Frameworks) > 0
}
