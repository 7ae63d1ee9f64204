package status

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Scope is what is to be switched off.
type Scope int

const (
	// WholeBroker includes the vhosts that the config leaves out.
	WholeBroker Scope = iota
	// OwnVhosts are those of the estate.
	OwnVhosts
)

// countLag outlasts the five seconds after which a quorum queue, a stream or a node reports anew.
const countLag = 6 * time.Second

// MaySwitchOff tells whether anything still needs RabbitMQ.
func MaySwitchOff(ctx context.Context, e *estate.Estate, open target.Opener, scope Scope) (*Readiness, error) {
	var vhosts []string
	for _, p := range e.Plan.Vhosts {
		vhosts = append(vhosts, p.Name)
	}
	question := "May RabbitMQ be switched off?"
	if scope == OwnVhosts {
		question = fmt.Sprintf("May RabbitMQ be switched off, as far as vhost %s goes?", strings.Join(prose.Quoted(vhosts), " "))
	}
	r, err := newReadiness(e, question)
	if err != nil {
		return nil, err
	}
	api := management.New(*e.Config.Source.Management)
	defer api.Close()
	// The name tells this run's connections from those of another.
	purpose := "status " + strings.ToLower(rand.Text()[:8])
	source := e.Config.Source
	s := &switchOff{answer: r, api: api, user: source.Management.Username, scope: scope, vhosts: vhosts, probe: source.Tap("", purpose).Name}
	if s.earlier, err = addresses(ctx, api); err != nil {
		return nil, err
	}
	for _, p := range e.Plan.Vhosts {
		standing, err := look(ctx, e, p, open)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		q, err := beginInquiry(ctx, r, standing, open, purpose)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		defer q.close()
		s.inquiries = append(s.inquiries, q)
	}
	if err := s.ask(ctx); err != nil {
		return nil, err
	}
	for _, q := range s.inquiries {
		q.checkOpen(ctx)
	}
	r.Ready = len(r.Reasons) == 0
	return r, nil
}

// switchOff is the question for all vhosts together.
type switchOff struct {
	answer    *Readiness
	api       *management.Client
	user      string // of the management API
	scope     Scope
	vhosts    []string
	inquiries []*inquiry
	// probe is the name of the inquiries' own connections.
	probe string
	// earlier holds the addresses of the connections that came before those,
	// and caughtUp is when the statistics were first seen to have ours.
	earlier  map[string]bool
	caughtUp time.Time
	// quietSince is when an application may last have been connected. Later counts miss none of its messages.
	quietSince time.Time
}

// ask waits for counts that lag only while the answer could still be yes.
func (s *switchOff) ask(ctx context.Context) error {
	if err := s.each(func(q *inquiry) error { return q.checkDependence(ctx) }); err != nil {
		return err
	}
	sight, err := s.api.Sight(ctx)
	if err != nil {
		return err
	}
	s.checkSight(sight)
	if s.scope == WholeBroker {
		if err := s.checkOtherVhosts(ctx); err != nil {
			return err
		}
	}
	s.quietSince = time.Now()
	if err := s.checkClients(ctx, sight); err != nil {
		return err
	}
	waits := len(s.answer.Reasons) == 0 && slices.ContainsFunc(s.inquiries, (*inquiry).hasLaggingCounts)
	if waits && !retry.Sleep(ctx, time.Until(s.quietSince.Add(countLag))) {
		return ctx.Err()
	}
	if err := s.each(func(q *inquiry) error { return q.checkEmpty(ctx) }); err != nil || !waits {
		return err
	}
	return s.checkClients(ctx, sight)
}

func (s *switchOff) each(check func(*inquiry) error) error {
	for _, q := range s.inquiries {
		if err := check(q); err != nil {
			return fmt.Errorf("vhost %q: %w", q.Name, err)
		}
	}
	return nil
}

func (s *switchOff) checkSight(sight management.Sight) {
	if !sight.Monitors {
		s.answer.object("cannot see other users' connections and vhosts: user %q needs the monitoring tag", s.user)
	}
	if !sight.Statistics {
		s.answer.object("cannot see who is connected, or what they hold: RabbitMQ's statistics are disabled")
	}
}

// checkOtherVhosts leaves their connections to checkClients.
func (s *switchOff) checkOtherVhosts(ctx context.Context) error {
	const advice = "add it to the config, or ask about the others alone with --vhost"
	all, err := s.api.VhostNames(ctx, nil)
	if err != nil {
		return err
	}
	for _, vhost := range all {
		if slices.Contains(s.vhosts, vhost) {
			continue
		}
		queues, err := s.api.QueueNames(ctx, vhost, "")
		queues = slices.DeleteFunc(queues, func(name string) bool { return strings.HasPrefix(name, amqpside.ReservedPrefix+"events.") })
		switch {
		case errors.Is(err, management.ErrNotFound): // it has just been deleted
		case errors.Is(err, management.ErrDenied):
			s.answer.objectIn(vhost, "user %q cannot see into it: grant any permission there, even \"^$\"", s.user)
		case err != nil:
			return err
		case len(queues) > 0:
			s.answer.objectIn(vhost, "it has %s, but is not in the plan: %s", term.Count(len(queues), "queue"), advice)
		}
	}
	return nil
}
