package reconcile

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// subject is a queue to reconcile, with what the plan tells about it.
type subject struct {
	*mapper.QueuePlan
	stage journal.Stage
	// unseen, if set, says why nothing can be told about it.
	unseen string
	// standIn names the queue that counts in place of a moved one, which is unbound.
	standIn     string
	deadLetters deadLetterWay
	// waits is set if it is drained only while its twin has a consumer.
	waits bool
	// rebound is set if it is moved, and yet bound on RabbitMQ.
	rebound   bool
	federated bool
	stream    bool
	// leased is set if asking for its depth would put off its expiry.
	leased bool
}

// subjectsOf lists the queues that have twins: the named ones, or all if none is named.
func subjectsOf(s *journal.Standing, names []string) []*subject {
	p := s.Plan
	reached, waitQueues := deadLetterWays(p.VhostPlan), p.WaitQueues()
	var bound map[string][]amqpside.Binding
	if s.Live != nil {
		bound = journal.BindingsByQueue(s.Live)
	}
	var subjects []*subject
	for i := range p.Queues {
		q := &p.Queues[i]
		if q.Mode == mapper.Skip || len(names) > 0 && !slices.Contains(names, q.Name) {
			continue
		}
		stage, settings := p.Stages[q.Name], p.Router.Policies().Settings(p.Legacy(q.Name))
		has := func(setting string) bool {
			_, set := settings[setting]
			return set
		}
		it := &subject{
			QueuePlan: q, stage: stage, deadLetters: reached[q.Name], leased: has("expires"),
			waits:     stage.Drains() && slices.Contains(waitQueues, q.Name),
			rebound:   q.Mode == mapper.Moved && len(bound[q.Name]) > 0,
			stream:    p.Legacy(q.Name).Type == amqpside.Stream,
			federated: prover.Federating(p.Router.Policies().QueuePolicies(p.Legacy(q.Name))) != "",
		}
		if !stage.Rests(q.Mode) {
			it.unseen = "its cutover is not finished"
		}
		subjects = append(subjects, it)
	}
	return subjects
}

// row starts the queue's receipt.
func (s *subject) row() Queue {
	return Queue{Name: s.Name, Twin: s.Endpoint, Stage: string(s.stage)}
}

// ownCarriers names the queues in which messages for this twin alone wait.
func (s *subject) ownCarriers() []string {
	carriers := []string{bridge.OverflowOf(s.Name).Queue()}
	if s.stage.Drains() && !s.waits {
		carriers = append(carriers, s.Name)
	}
	return carriers
}

// carriers names the queues from which the bridge feeds the twin.
func (s *subject) carriers() []string {
	if s.Mode.Tapped() {
		return append(s.ownCarriers(), tapQueue)
	}
	return s.ownCarriers()
}
