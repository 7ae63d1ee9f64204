package status

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// inquiry is what is known of one vhost.
type inquiry struct {
	Vhost
	answer   *Readiness
	standing *journal.Standing
	plan     *journal.Plan
	routing  *routing
	// mechanisms are the plan's delay mechanisms.
	mechanisms []settings.Mechanism
	onlyDelays map[string]bool // by queue
	gauge      *gauge
	target     target.Target
	// These are empty if the plan has nothing on the target.
	census *census
	proofs map[string]prover.Result // of the twins as deployed, by queue
	// subscribedOrphans holds the subscriptions that orphans and unclaimed mirrors still have, by their names.
	subscribedOrphans map[string][]string
}

// beginInquiry makes the objections that hold for either question. The caller closes the inquiry.
func beginInquiry(ctx context.Context, answer *Readiness, s *journal.Standing, open target.Opener, purpose string) (*inquiry, error) {
	q := &inquiry{Vhost: Vhost{Name: s.Plan.Name}, answer: answer, standing: s, plan: s.Plan, census: new(census)}
	var err error
	if q.routing, err = newRouting(s.Live, s.Plan); err != nil {
		return nil, err
	}
	if q.gauge, err = openGauge(ctx, s.Config.Source, q.Name, purpose); err != nil {
		return nil, err
	}
	q.mechanisms = settings.Mechanisms(s.Plan.VhostPlan)
	q.target = open(q.Name)
	q.readJournal(s)
	if err := errors.Join(q.gauge.list(ctx), q.readOwnQueues(ctx, s, q.gauge), q.readDrift(s), q.prove(ctx), q.findOnlyDelaying(ctx)); err != nil {
		q.close()
		return nil, err
	}
	q.checkPlan()
	q.checkMovedQueues()
	q.objectTo(func(found *problemList) { q.census.judgeVPN(found, q.plan.VPN) })
	return q, nil
}

func (q *inquiry) close() {
	q.gauge.close()
	q.target.Close()
}

func (q *inquiry) object(format string, args ...any) { q.answer.objectIn(q.Name, format, args...) }

func (q *inquiry) checkPlan() {
	for _, name := range q.Due {
		q.object("queue %q is not yet in its configured mode: run cutover", name)
	}
	for _, b := range q.blindNow() {
		q.object("the twin of queue %q may be missing messages: see the blind intervals in status", b.Queue)
	}
	for _, difference := range q.Drift {
		q.object("%s", difference)
	}
	q.objectTo(q.judgeWaiting) // the topics of such a twin would be refused to producers on the target, too
}

// checkMovedQueues objects where the plan in effect is behind RabbitMQ or the config.
func (q *inquiry) checkMovedQueues() {
	inEffect := q.standing.Versions.Plan()
	if inEffect == nil {
		inEffect = q.plan
	}
	live, planned, fed := journal.BindingsByQueue(q.standing.Live), q.plan.LegacyBindings(), inEffect.LegacyBindings()
	for _, queue := range q.plan.CutOver() {
		switch {
		case !q.plan.Stages[queue].OwnsBindings():
		case inEffect.Stages[queue] == "" || len(journal.Without(planned[queue], fed[queue])) > 0:
			q.object("the plan in effect lacks queue %q or some of its bindings: reload the bridge", queue)
		case len(journal.Without(live[queue], planned[queue])) > 0:
			q.object("moved queue %q has a new binding on RabbitMQ, which its twin lacks: run cutover", queue)
		}
	}
}

func (q *inquiry) prove(ctx context.Context) error {
	if len(q.plan.Stages) == 0 && len(q.plan.OwnQueues()) == 0 {
		return nil
	}
	if _, err := q.target.Admin(); err != nil {
		return err
	}
	c, err := takeCensus(ctx, q.target, q.plan.VPN)
	if err != nil {
		return err
	}
	if c.down != nil {
		return c.down
	}
	state, err := c.admin.Compare(ctx, q.plan.VhostPlan, nil)
	if err != nil {
		return err
	}
	if err := state.CheckComplete(); err != nil {
		q.object("%v", err)
	}
	if err := q.readSubscribedOrphans(ctx, c); err != nil {
		return err
	}
	if err := q.checkReplacedTwins(ctx, c.admin); err != nil {
		return err
	}
	q.census, q.proofs = c, map[string]prover.Result{}
	for i, proof := range prover.Prove(q.plan.VhostPlan, &prover.Deployment{Endpoints: state.Endpoints, Absent: state.Absent}) {
		q.proofs[q.plan.Queues[i].Name] = proof
	}
	return nil
}

// objectTo objects to each problem that status would have with some part of the target.
func (q *inquiry) objectTo(judge func(*problemList)) {
	var found problemList
	judge(&found)
	for _, problem := range found {
		q.object("%s", problem.Reason)
	}
}

func (q *inquiry) checkTwin(queue string) {
	if _, twinned := q.plan.Stages[queue]; twinned {
		q.objectTo(func(found *problemList) { q.census.judgeTwin(found, q.plan, queue, q.plan.Queue(queue).Endpoint) })
	}
}

// checkOpen makes sure that the target lets a producer in. That can take long, so it is left out if the answer is no anyway.
func (q *inquiry) checkOpen(ctx context.Context) {
	if len(q.answer.Reasons) > 0 || q.census.admin == nil {
		return
	}
	q.objectTo(func(found *problemList) { judgeAccess(found, dial(ctx, q.target)) })
}
