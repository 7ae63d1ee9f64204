package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Off asks Ready whether RabbitMQ may be switched off.
const Off = "off"

// Readiness is a yes, or the reasons for a no.
type Readiness struct {
	FormatVersion int      `json:"format_version"`
	Question      string   `json:"question"`
	Ready         bool     `json:"ready"`
	Reasons       []string `json:"reasons"`
}

// Ready tells whether an exchange's producers may move to the target or, for
// Off, whether RabbitMQ may be switched off.
func Ready(ctx context.Context, e *estate.Estate, open target.Opener, subject string) (*Readiness, error) {
	r := &Readiness{FormatVersion: 1, Question: fmt.Sprintf("May the producers of exchange %q move?", subject), Reasons: []string{}}
	if subject == Off {
		r.Question = "May RabbitMQ be switched off?"
	}
	if len(e.Config.Source.Nodes) == 0 || e.Config.Source.Management == nil {
		return nil, errors.New(`this needs a config whose source has "urls" and "management"`)
	}
	asked := false
	for _, p := range e.Plan.Vhosts {
		s, err := look(ctx, e, p, open)
		if err == nil && (subject == Off || s.Plan.Exchange(subject) != nil) {
			asked = true
			err = r.ask(ctx, s, open, subject)
		}
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
	}
	if !asked {
		return nil, fmt.Errorf("there is no exchange %q", subject)
	}
	r.Ready = len(r.Reasons) == 0
	return r, nil
}

// inquiry is what is known of one vhost.
type inquiry struct {
	*Readiness
	Vhost
	vhost  *journal.Standing
	plan   *journal.Plan
	admin  target.Admin    // nil if the vhost has no queues
	proofs []prover.Result // of the twins as deployed
}

func (q *inquiry) object(format string, args ...any) {
	q.Reasons = append(q.Reasons, fmt.Sprintf("vhost %q: %s", q.Name, fmt.Sprintf(format, args...)))
}

func (r *Readiness) ask(ctx context.Context, s *journal.Standing, open target.Opener, subject string) error {
	q := &inquiry{Readiness: r, Vhost: Vhost{Name: s.Plan.Name}, vhost: s, plan: s.Plan}
	for _, name := range s.Due(s.Plan) {
		q.object("queue %q is not yet in its configured mode: run cutover", name)
	}
	q.checkJournal()
	t := open(q.Name)
	defer t.Close()
	if err := errors.Join(q.readQueues(ctx, s), q.readDrift(ctx, s), q.prove(ctx, t)); err != nil {
		return err
	}
	for _, difference := range q.Drift {
		q.object("%s", difference)
	}
	for _, w := range q.Waiting { // its topics would be refused to producers on the target, too
		q.object("the twin of queue %q has not caught up: copies for it wait on RabbitMQ", w.Queue)
	}
	if subject == Off {
		return q.askOff(ctx)
	}
	return q.askExchange(ctx, subject)
}

// checkJournal objects where the plan in effect is behind RabbitMQ or the config.
func (q *inquiry) checkJournal() {
	inEffect := q.vhost.Versions.Plan()
	if inEffect == nil {
		return
	}
	q.readJournal(q.vhost)
	for _, queue := range q.blindNow() {
		q.object("the twin of queue %q may be missing messages: see the blind intervals in status", queue)
	}
	live, planned, fed := journal.BindingsByQueue(q.vhost.Live), q.plan.LegacyBindings(), inEffect.LegacyBindings()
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

func (q *inquiry) prove(ctx context.Context, t target.Target) (err error) {
	if len(q.plan.Queues) == 0 && q.plan.Return == nil {
		return nil
	}
	if q.admin, err = t.Admin(); err != nil {
		return err
	}
	state, err := q.admin.Compare(ctx, q.plan.VhostPlan, nil)
	if err != nil {
		return err
	}
	if err := state.CheckComplete(); err != nil {
		q.object("%v", err)
	}
	q.proofs = prover.Prove(q.plan.VhostPlan, &prover.Deployment{Endpoints: state.Endpoints, Absent: state.Absent})
	return nil
}

// standing tells why a queue still depends on RabbitMQ, or returns "".
func (q *inquiry) standing(i int) string {
	switch queue := q.plan.Queues[i]; {
	case queue.Mode != mapper.Moved:
		return fmt.Sprintf("queue %q is in %s mode", queue.Name, queue.Mode)
	case q.proofs[i].Verdict != prover.Exact:
		return fmt.Sprintf("queue %q is %s, not exact", queue.Name, q.proofs[i].Verdict)
	default:
		return ""
	}
}

func (q *inquiry) askExchange(ctx context.Context, name string) error {
	returns := q.plan.Exchange(name).Return && q.plan.Return != nil
	if returns {
		if err := q.checkReturn(ctx, name); err != nil {
			return err
		}
	}
	reached := journal.Downstream(q.plan.VhostPlan, name)
	for i, queue := range q.plan.Queues {
		switch why := q.standing(i); {
		case q.proofs[i].Verdict == prover.Differs:
			q.object("the twin of queue %q differs from it: see verify --deployed", queue.Name)
		case why != "" && reached[queue.Name] && !returns:
			q.object("%s, and exchange %q lacks return = true", why, name)
		}
	}
	return nil
}

// checkReturn goes by the plan in effect and by the target, not by the config.
func (q *inquiry) checkReturn(ctx context.Context, exchange string) error {
	const patience = 2 * time.Second // for a bridge that has just been reloaded
	if q.Tap == nil || q.Tap.Consumers == 0 {
		q.object("no bridge is running to return its messages")
		return nil
	}
	if inEffect := q.vhost.Versions.Plan(); inEffect != nil && !inEffect.Options.Exchanges[exchange].Return {
		q.object("the running bridge does not return its messages yet: reload it")
		return nil
	}
	unread := errors.New("no bridge is consuming from the return queue")
	err := retry.For(ctx, patience, func(err error) bool { return errors.Is(err, unread) }, func() error {
		consumers, err := q.admin.Consumers(ctx, q.plan.VPN, q.plan.Return.Endpoint)
		if err == nil && consumers == 0 {
			return unread
		}
		return err
	})
	if errors.Is(err, unread) {
		q.object("%v", err)
		return nil
	}
	return err
}

// checkWaitQueues objects to messages in the twin of a wait queue, which never passes them on.
func (q *inquiry) checkWaitQueues(ctx context.Context) error {
	waitQueues := q.plan.KeepingAll()
	if len(waitQueues) == 0 {
		return nil
	}
	unread, err := unreadTwins(ctx, q.plan, q.admin)
	for _, b := range unread {
		if slices.Contains(waitQueues, b.Queue) {
			q.object("the twin of queue %q holds %s with no consumer, and cannot dead-letter them as a wait queue does", b.Queue, term.Count(b.Messages, "message"))
		}
	}
	return err
}

func (q *inquiry) askOff(ctx context.Context) error {
	source := q.vhost.Config.Source
	if err := q.checkWaitQueues(ctx); err != nil {
		return err
	}
	if q.Tap != nil && q.Tap.Depth > 0 {
		q.object("the tap holds %s", term.Count(q.Tap.Depth, "message"))
	}
	if q.Parked > 0 {
		q.object("the parked queue holds %s", term.Count(q.Parked, "message"))
	}
	g, err := openGauge(ctx, source, q.Name)
	if err != nil {
		return err
	}
	defer g.close()
	connections, err := g.api.Connections(ctx, q.Name)
	if err != nil {
		return err
	}
	for _, c := range connections {
		if !strings.HasPrefix(c.Properties.Name, "topicbridge ") {
			q.object("user %q is still connected, to publish or consume: %s", c.User, c.Name)
		}
	}
	for i, queue := range q.plan.Queues {
		if why := q.standing(i); why != "" && queue.Mode != mapper.Skip {
			q.object("%s", why)
		}
		if q.plan.Source.Queues[i].Exclusive {
			continue // its connection is a reason already
		}
		legacy, err := g.measure(ctx, queue.Name)
		if err != nil {
			return err
		}
		if legacy != nil && legacy.Depth > 0 {
			q.object("queue %q holds %s on RabbitMQ", queue.Name, term.Count(legacy.Depth, "message"))
		}
	}
	return nil
}

// WriteJSON writes the answer for programs.
func (r *Readiness) WriteJSON(w io.Writer) error { return term.WriteJSON(w, r) }

// WriteText writes the answer for people.
func (r *Readiness) WriteText(w io.Writer) error {
	text := term.Clean(r.Question) + " Yes.\n"
	if !r.Ready {
		text = term.Clean(r.Question) + " No:\n"
	}
	for _, reason := range r.Reasons {
		text += "  - " + term.Clean(reason) + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

// Differs reports whether the answer is no.
func (r *Readiness) Differs() bool { return !r.Ready }
