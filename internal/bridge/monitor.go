package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// monitor tells the operator what the tap's writer comes across, each thing once. It outlasts connections.
type monitor struct {
	log         *slog.Logger
	stats       *vhostStats
	queues      tap.Queues
	cuttingOver bool

	last             *reading
	drift            []string
	policies, absent retry.Warning
	// These are the failures of the writer's jobs. A round does all of them.
	round, flush, conclusion retry.Warning
	due                      retry.Told[string]
	// kept and problems are what has been said of templates and twins' names.
	kept, problems retry.Told[string]
	// reported holds the blind intervals that have been logged, by queue.
	reported map[string]journal.Blind
}

func (m *monitor) observe(ctx context.Context, r *reading) {
	last := m.last
	m.last = r
	if last != nil && last.next == r.next && last.configured == r.configured && last.wanted.Live == r.wanted.Live {
		return
	}
	if !m.cuttingOver {
		m.reportDue(r, last == nil || last.configured != r.configured)
		m.reportTemplates(r)
	}
	if r.wanted.Live == nil {
		return
	}
	m.policies.Note(ctx, m.log, "a policy endangers the tap", withAdvice(checkPolicies(m.queues, r), r.wanted.Config.Source))
	if !r.wanted.Config.Source.Follows() {
		m.reportDrift(r)
	}
}

// reportDue speaks only of a new config, since a cutover soon leaves a running bridge's behind.
func (m *monitor) reportDue(r *reading, isNewConfig bool) {
	var standing []string
	warn := func(message string, attributes ...any) {
		warning := fmt.Sprint(message, attributes)
		standing = append(standing, warning)
		if isNewConfig && m.due.First(warning) {
			m.log.Warn(message, attributes...)
		}
	}
	if due := r.wanted.Due(r.next); len(due) > 0 {
		warn("some queues keep their present mode until `topicbridge cutover` is run", "queues", due)
	}
	if kept := r.wanted.KeptExchanges(r.next); len(kept) > 0 {
		warn("some exchanges keep their return path, extra tap keys or promise about keys until `topicbridge cutover --prune` is run", "exchanges", kept)
	}
	if r.next.Replies && !r.wanted.Plan.Replies {
		warn("replies are still carried until `topicbridge cutover --prune` is run")
	}
	if r.wanted.KeepsNaming(r.next) {
		warn("the naming stays as it is, since clients on the target may rely on it")
	}
	m.due.KeepOnly(standing...)
}

func (m *monitor) reportTemplates(r *reading) {
	var problems []string
	for _, p := range r.wanted.Config.TemplateProblems(r.next.VhostPlan) {
		problems = append(problems, p.Detail)
	}
	for _, cause := range m.problems.News(problems) {
		m.log.Warn("a template does not suit the topology; what its topics cannot tell goes by name", "cause", cause)
	}
	var kept []string
	if r.next.VhostPlan != r.wanted.Plan { // a plan that was taken as given keeps nothing of an earlier one
		kept = r.wanted.Kept(r.next)
	}
	for _, cause := range m.kept.News(kept) {
		m.log.Warn("part of the config is not in effect", "cause", cause)
	}
}

func (m *monitor) noteRound(ctx context.Context, warning string, err error) {
	if err == nil {
		m.forgetFailures()
		return
	}
	m.round.Note(ctx, m.log, warning, err)
}

// forgetFailures is for a round that has succeeded, which has also flushed and concluded.
func (m *monitor) forgetFailures() {
	m.round, m.flush, m.conclusion = retry.Warning{}, retry.Warning{}, retry.Warning{}
}

func (m *monitor) reportDrift(r *reading) {
	const shown = 20
	found, err := estate.Drift(r.wanted.Config, r.wanted.Plan, r.next.VhostPlan, r.wanted.Live)
	if err != nil {
		found = []string{"the live topology cannot be planned: " + err.Error()}
	}
	m.stats.update(func(c *VhostCounts) { c.Drift = len(found) })
	switch {
	case slices.Equal(found, m.drift):
	case len(found) == 0:
		m.log.Info("drift is gone: RabbitMQ matches the definitions again")
	default:
		m.log.Warn("drift: RabbitMQ differs from the definitions", "count", len(found), "differences", found[:min(shown, len(found))])
	}
	m.drift = found
}

// reportBlind logs the intervals that have just ended, and those of all that stay open.
func (m *monitor) reportBlind(ended, all []journal.Blind) {
	if m.reported == nil {
		m.reported = map[string]journal.Blind{}
	}
	open := slices.DeleteFunc(slices.Clone(all), func(b journal.Blind) bool { return !b.Open() })
	for _, b := range append(open, ended...) {
		last := m.reported[b.Queue]
		if last == b {
			continue
		}
		m.reported[b.Queue] = b
		if !last.From.Equal(b.From) {
			m.stats.countBlind(b.Queue)
		}
		log := m.log.With("queue", b.Queue, "from", b.From.Format(time.RFC3339Nano))
		if !b.Open() {
			log = log.With("to", b.To.Format(time.RFC3339Nano))
		}
		log.Warn("blind interval", "cause", b.Cause)
	}
}
