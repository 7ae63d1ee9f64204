package status

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
)

func (v *Vhost) readJournal(s *journal.Standing) {
	v.Stages, v.Due, v.Rebound, v.Blind = s.Plan.Stages, append([]string{}, s.Due(s.Plan)...), []string{}, []Blind{}
	if len(s.Versions) == 0 {
		return
	}
	v.Kept = s.NotInEffect()
	for _, b := range s.Versions.Newest().Blind {
		blind := Blind{Queue: b.Queue, From: b.From, Cause: b.Cause}
		if !b.Open() {
			blind.To = &b.To
		}
		v.Blind = append(v.Blind, blind)
	}
	live, waitQueues := journal.BindingsByQueue(s.Live), s.Plan.WaitQueues()
	for _, queue := range s.Plan.CutOver() {
		if s.Plan.Stages[queue] == journal.Moved && len(live[queue]) > 0 && !slices.Contains(waitQueues, queue) {
			v.Rebound = append(v.Rebound, queue)
		}
	}
}

func (v *Vhost) readDrift(s *journal.Standing) error {
	if s.Live == nil {
		return nil
	}
	v.Drift = []string{}
	if s.Config.Source.Follows() {
		return nil // the plan was just made from the live broker
	}
	found, err := estate.Drift(s.Config, s.Wanted.Plan, s.Plan.VhostPlan, s.Live)
	v.Drift = append(v.Drift, found...)
	return err
}

// readOwnQueues follows the way of a message, so that one that moves on meanwhile is not missed.
func (v *Vhost) readOwnQueues(ctx context.Context, s *journal.Standing, g *gauge) (err error) {
	queues := s.Config.Source.Queues()
	if v.Tap, err = g.measure(ctx, queues.Tap); err != nil {
		return err
	}
	if err := v.readWaiting(ctx, s, g); err != nil {
		return err
	}
	if err := v.readForwarding(ctx, s, g); err != nil {
		return err
	}
	parked, err := g.conn.Inspect(ctx, queues.Parked)
	v.Parked = parked.Ready
	if errors.Is(err, tap.ErrNotFound) {
		return nil
	}
	return err
}

func (v *Vhost) readWaiting(ctx context.Context, s *journal.Standing, g *gauge) error {
	overflows, err := bridge.FindOverflows(ctx, g.conn, g.vhost, s.Plan)
	if err != nil {
		return err
	}
	v.Waiting = []Waiting{}
	for _, overflow := range overflows {
		found, err := g.measure(ctx, overflow.Queue())
		if err != nil {
			return err
		}
		// Its being there is what counts, since the statistics lag. Competing consumers never
		// delete one, but consume from it only while copies wait.
		if found != nil && (found.Depth > 0 || found.Consumers > 0 || !s.Config.Source.Queues().Shared) {
			v.Waiting = append(v.Waiting, Waiting{Queue: string(overflow), Messages: found.Depth})
		}
	}
	return nil
}

// readQueues goes by the lists. It asks a queue itself only if there are none, or if a verdict rests on it.
func (v *Vhost) readQueues(ctx context.Context, s *journal.Standing, g *gauge, c *census) (err error) {
	v.Queues = []Queue{}
	modes := s.Modes(s.Plan)
	for _, planned := range s.Plan.Queues {
		q := Queue{Name: planned.Name, Mode: modes[planned.Name], Stage: cmp.Or(s.Plan.Stages[planned.Name], journal.Skipped)}
		q.RabbitMQ = g.fromList(q.Name)
		if g.api == nil || q.Stage.Drains() && q.RabbitMQ.holdsMessages() {
			if q.RabbitMQ, err = g.ask(ctx, q.Name); err != nil {
				return err
			}
		}
		if q.Stage != journal.Skipped {
			q.Twin = c.endpoint(planned.Endpoint)
		}
		v.Queues = append(v.Queues, q)
	}
	return nil
}

// lackedBindings returns those of the plan that the tap could have, and has not.
func lackedBindings(ctx context.Context, s *journal.Standing, p *journal.Plan, g *gauge) ([]amqpside.Binding, error) {
	have, err := g.vhost.Bindings(ctx, s.Config.Source.Queues().Tap)
	return slices.DeleteFunc(journal.Without(p.Tap, have), func(b amqpside.Binding) bool {
		_, declared := s.Live.Exchange(b.Source)
		return !declared
	}), err
}
