package bridge

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// monitor tells the operator what the tap's writer comes across, each thing once.
type monitor struct {
	log         *slog.Logger
	stats       *vhostStats
	queues      tap.Queues
	cuttingOver bool

	last     *reading
	drift    []string
	policies retry.Warning
	// kept and problems are what was last said of templates and twins' names.
	kept, problems []string
	// reported holds the blind intervals that have been logged, by queue.
	reported map[string]journal.Blind
}

func (m *monitor) observe(ctx context.Context, r *reading) {
	last := m.last
	m.last = r
	if last != nil && last.next == r.next && last.configured == r.configured && last.wanted.Live == r.wanted.Live {
		return
	}
	// Only a new config is spoken of, since a cutover soon leaves a running bridge's behind.
	if !m.cuttingOver && (last == nil || last.configured != r.configured) {
		m.reportDue(r)
		m.kept = nil
	}
	if !m.cuttingOver {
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

func (m *monitor) reportDue(r *reading) {
	if due := r.wanted.Due(r.next); len(due) > 0 {
		m.log.Warn("some queues keep their present mode until `topicbridge cutover` is run", "queues", due)
	}
	if kept := r.wanted.KeptExchanges(r.next); len(kept) > 0 {
		m.log.Warn("some exchanges keep their return path, extra tap keys or promise about keys until `topicbridge cutover --prune` is run", "exchanges", kept)
	}
	if r.next.Replies && !r.wanted.Plan.Replies {
		m.log.Warn("replies are still carried until `topicbridge cutover --prune` is run")
	}
	if r.wanted.KeepsNaming(r.next) {
		m.log.Warn("the naming stays as it is, since clients on the target may rely on it")
	}
}

func (m *monitor) reportTemplates(r *reading) {
	var problems []string
	for _, p := range r.wanted.Config.TemplateProblems(r.next.VhostPlan) {
		problems = append(problems, p.Detail)
	}
	m.problems = m.warnOfNew("a template does not suit the topology; what its topics cannot tell goes by name", problems, m.problems)
	if r.next.VhostPlan == r.wanted.Plan {
		return // a plan that was taken as given keeps nothing of an earlier one
	}
	m.kept = m.warnOfNew("part of the config is not in effect", r.wanted.Kept(r.next), m.kept)
}

// warnOfNew logs the causes that have not been said yet, and returns them all.
func (m *monitor) warnOfNew(message string, causes, said []string) []string {
	for _, cause := range causes {
		if !slices.Contains(said, cause) {
			m.log.Warn(message, "cause", cause)
		}
	}
	return causes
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
