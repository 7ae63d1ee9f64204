package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/internal/report/term"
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
func Ready(ctx context.Context, e *estate.Estate, subject string) (*Readiness, error) {
	r := &Readiness{FormatVersion: 1, Question: fmt.Sprintf("May the producers of exchange %q move?", subject), Reasons: []string{}}
	if subject == Off {
		r.Question = "May RabbitMQ be switched off?"
	}
	if len(e.Config.Source.Nodes) == 0 || e.Config.Source.Management == nil {
		return nil, errors.New(`this needs a config whose source has "urls" and "management"`)
	}
	asked := false
	for _, p := range e.Plan.Vhosts {
		if subject != Off && p.Exchange(subject) == nil {
			continue
		}
		asked = true
		if err := r.ask(ctx, e, p, subject); err != nil {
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
	estate *estate.Estate
	plan   *mapper.VhostPlan // with the modes in effect
	proofs []prover.Result   // of the twins as deployed
}

func (q *inquiry) object(format string, args ...any) {
	q.Reasons = append(q.Reasons, fmt.Sprintf("vhost %q: %s", q.Name, fmt.Sprintf(format, args...)))
}

func (r *Readiness) ask(ctx context.Context, e *estate.Estate, configured *mapper.VhostPlan, subject string) error {
	plan, due, err := bridge.InEffect(ctx, e, configured)
	if err != nil {
		return err
	}
	q := &inquiry{Readiness: r, Vhost: Vhost{Name: plan.Name}, estate: e, plan: plan}
	for _, name := range due {
		q.object("queue %q is not yet in its configured mode: run cutover", name)
	}
	if err := errors.Join(q.readTap(ctx, e.Config, plan), q.readDrift(ctx, e.Config, configured), q.prove(ctx)); err != nil {
		return err
	}
	for _, difference := range q.Drift {
		q.object("%s", difference)
	}
	if subject == Off {
		return q.askOff(ctx)
	}
	q.askExchange(subject)
	return nil
}

func (q *inquiry) prove(ctx context.Context) error {
	if len(q.plan.Queues) == 0 {
		return nil
	}
	target, err := provision.Open(q.estate.Config.Target(q.Name), q.Name)
	if err != nil {
		return err
	}
	defer target.Close()
	state, err := target.Compare(ctx, q.plan, nil)
	if err != nil {
		return err
	}
	if err := state.CheckComplete(); err != nil {
		q.object("%v", err)
	}
	q.proofs = prover.Prove(q.plan, &prover.Deployment{Endpoints: state.Endpoints, Absent: state.Absent})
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

func (q *inquiry) askExchange(name string) {
	returns := q.plan.Exchange(name).Return && q.plan.Return != nil
	if returns && (q.Tap == nil || q.Tap.Consumers == 0) {
		q.object("no bridge is running to return its messages")
	}
	reached := downstream(q.plan, name)
	for i, queue := range q.plan.Queues {
		switch why := q.standing(i); {
		case q.proofs[i].Verdict == prover.Differs:
			q.object("the twin of queue %q differs from it: see verify --deployed", queue.Name)
		case why != "" && reached[queue.Name] && !returns:
			q.object("%s, and exchange %q lacks return = true", why, name)
		}
	}
}

// downstream finds the queues that the exchange can lead to.
func downstream(p *mapper.VhostPlan, exchange string) map[string]bool {
	queues := map[string]bool{}
	for exchanges, i := []string{exchange}, 0; i < len(exchanges); i++ {
		next := []string{p.Router.Alternate(exchanges[i])}
		for _, b := range p.Source.Bindings {
			if b.Source == exchanges[i] && b.ToExchange {
				next = append(next, b.Destination)
			} else if b.Source == exchanges[i] {
				queues[b.Destination] = true
			}
		}
		for _, name := range next {
			if name != "" && !slices.Contains(exchanges, name) {
				exchanges = append(exchanges, name)
			}
		}
	}
	return queues
}

func (q *inquiry) askOff(ctx context.Context) error {
	source := q.estate.Config.Source
	if q.Tap != nil && q.Tap.Depth > 0 {
		q.object("the tap holds %s", term.Count(q.Tap.Depth, "message"))
	}
	if q.Parked > 0 {
		q.object("the parked queue holds %s", term.Count(q.Parked, "message"))
	}
	api := management.New(*source.Management)
	defer api.Close()
	connections, err := api.Connections(ctx, q.Name)
	if err != nil {
		return err
	}
	for _, c := range connections {
		if !strings.HasPrefix(c.Properties.Name, "topicbridge ") {
			q.object("user %q is still connected, to publish or consume: %s", c.User, c.Name)
		}
	}
	conn, err := tap.Dial(ctx, source.Tap(q.Name, "status"))
	if err != nil {
		return err
	}
	defer conn.Close()
	for i, queue := range q.plan.Queues {
		if why := q.standing(i); why != "" && queue.Mode != mapper.Skip {
			q.object("%s", why)
		}
		if q.plan.Source.Queues[i].Exclusive {
			continue // its connection is a reason already
		}
		depth, err := conn.Inspect(ctx, queue.Name)
		if err == nil && depth.Consumers > 0 {
			var held int
			held, err = api.Unacknowledged(ctx, q.Name, queue.Name)
			depth.Ready += held
		}
		if err != nil && !errors.Is(err, tap.ErrNotFound) {
			return err
		}
		if depth.Ready > 0 {
			q.object("queue %q holds %s on RabbitMQ", queue.Name, term.Count(depth.Ready, "message"))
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
