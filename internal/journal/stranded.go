package journal

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Stranded is a moved queue whose planned subscriptions no longer bring it all that an exchange's
// template does, as when an application binds by a header that the topic lacks.
type Stranded struct{ Queue, Exchange string }

func (s Stranded) String() string {
	return fmt.Sprintf("moved queue %q is no longer exact, so its twin keeps the subscriptions that it had for exchange %q, whose producers "+
		"may be on the target: see verify --deployed, and remove the binding that is the cause, or give the exchange return = true", s.Queue, s.Exchange)
}

// SpareMovedTwins takes out of the changes those that would cut producers on the target off from a moved
// twin. The bridge makes up for a subscription only with messages that it sees.
func (p *Plan) SpareMovedTwins(changes []target.Change) (rest []target.Change, stranded []Stranded) {
	proofs := sync.OnceValue(func() []prover.Result { return prover.Prove(p.VhostPlan, nil) })
	relied := sync.OnceValue(p.reliances)
	// victimOf returns the zero value for a change that is no such removal.
	victimOf := func(c target.Change) Stranded {
		i := p.movedQueueUnsubscribedBy(c)
		if i < 0 {
			return Stranded{}
		}
		queue, subscription := p.Queues[i].Name, strings.TrimPrefix(c.Resource.Name(), "!")
		for _, x := range p.Exchanges {
			isUnseen := (x.Templated() || x.KeyTemplate != "") && !p.Returns(x.Name)
			if isUnseen && x.MayMatch(subscription) && slices.Contains(relied()[x.Name].queues, queue) && proofs()[i].Verdict != prover.Exact {
				return Stranded{Queue: queue, Exchange: x.Name}
			}
		}
		return Stranded{}
	}
	for _, c := range changes {
		isException := strings.HasPrefix(c.Resource.Name(), "!") // it stays only with what it cuts into
		if s := victimOf(c); s != (Stranded{}) && !isException && !slices.Contains(stranded, s) {
			stranded = append(stranded, s)
		}
	}
	if len(stranded) == 0 {
		return changes, nil
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c target.Change) bool { return slices.Contains(stranded, victimOf(c)) }), stranded
}

// movedQueueUnsubscribedBy returns an index in Queues, or -1.
func (p *Plan) movedQueueUnsubscribedBy(c target.Change) int {
	if c.Action != target.Remove || c.Resource.Kind != target.Subscription || c.Essential() {
		return -1
	}
	return slices.IndexFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode == mapper.Moved && q.Endpoint == c.Endpoint() })
}
