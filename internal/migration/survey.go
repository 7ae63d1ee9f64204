package migration

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// surveyor looks at both brokers, and works out a cutover's steps. It changes nothing.
type surveyor struct {
	stages *stageStore
	conn   *tap.Conn
	admin  target.Admin
	source config.Source
	prune  bool
}

// itinerary is where each queue goes.
type itinerary struct {
	wanted journal.Wanted
	// last is the plan in effect or nil, and now what the config and the live broker make of it.
	last, now *journal.Plan
	// taking holds the queues that take each of moves.
	taking [][]string
	// goals holds the last stage of each queue that takes any.
	goals   map[string]journal.Stage
	staying Staying
}

// goal returns the plan that the cutover would end with.
func (it *itinerary) goal() (*journal.Plan, error) {
	wanted := it.wanted
	wanted.Stages = it.goals
	return wanted.Next(it.now)
}

// queuesWhose returns those that take a move for which the condition holds.
func (it *itinerary) queuesWhose(condition func(move) bool) (queues []string) {
	for i, m := range moves {
		if condition(m) {
			queues = append(queues, it.taking[i]...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(queues)))
}

func (it *itinerary) queuesThat(actions ...action) []string {
	return it.queuesWhose(func(m move) bool {
		return slices.ContainsFunc(actions, func(a action) bool { return slices.Contains(m.actions, a) })
	})
}

// steps also returns how the target differs from where they lead, if there are any.
func (s surveyor) steps(ctx context.Context, it *itinerary) ([]Step, *target.State, error) {
	steps, err := s.pruning(it)
	if err != nil {
		return nil, nil, err
	}
	ending, err := s.pruningReplies(ctx, it)
	if err != nil {
		return nil, nil, err
	}
	steps = append(steps, ending...)
	for i, m := range moves {
		if len(it.taking[i]) == 0 {
			continue
		}
		for _, a := range m.actions {
			if a != flushReturn || it.now.Return != nil {
				steps = append(steps, Step{What: string(a), Queues: it.taking[i], move: m, action: a})
			}
		}
		steps = append(steps, Step{What: m.storing, Queues: it.taking[i], move: m})
	}
	if len(steps) == 0 {
		return nil, nil, nil
	}
	if err := errors.Join(checkInEffect(it), s.check(ctx, it)); err != nil {
		return nil, nil, err
	}
	demand, err := s.demand(ctx, it)
	return steps, demand, err
}

func (s surveyor) itinerary(ctx context.Context) (*itinerary, error) {
	versions, wanted, err := s.stages.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := wanted.CheckTemplates(versions.Plan()); err != nil {
		return nil, err
	}
	it := &itinerary{wanted: wanted, last: versions.Plan(), taking: make([][]string, len(moves)), goals: map[string]journal.Stage{}}
	if it.now, err = wanted.Next(it.last); err != nil {
		return nil, err
	}
	positions, err := s.positions(ctx, it, versions)
	if err != nil {
		return nil, err
	}
	for _, queue := range slices.Sorted(maps.Keys(positions)) {
		for _, i := range path(positions[queue]) {
			it.taking[i], it.goals[queue] = append(it.taking[i], queue), moves[i].to
		}
	}
	return it, nil
}

func (s surveyor) positions(ctx context.Context, it *itinerary, versions journal.Versions) (map[string]position, error) {
	var draining target.Part
	for queue, stage := range it.now.Stages {
		if stage == journal.Draining {
			draining.Endpoints = append(draining.Endpoints, it.now.Queue(queue).Endpoint)
		}
	}
	if it.now.Return != nil && len(draining.Endpoints) > 0 {
		draining.Endpoints = append(draining.Endpoints, it.now.Return.Endpoint)
	}
	deployed, err := s.admin.CompareSome(ctx, it.now.VhostPlan, draining)
	if err != nil {
		return nil, err
	}
	differs := map[string]bool{}
	for _, c := range deployed.Changes {
		differs[twinOf(c)] = true
	}
	// A cutover that was killed may have stored a stage that no bridge has acted on.
	unsettled := len(versions) == 0 || !versions.Newest().Settled() || versions.Newest().Untapped
	modes, live := it.wanted.Modes(it.now), journal.BindingsByQueue(it.wanted.Live)
	if it.staying, err = s.staying(ctx, it, modes); err != nil {
		return nil, err
	}

	positions := map[string]position{}
	for _, q := range it.now.Queues {
		stage, known := it.now.Stage(q.Name)
		if !known {
			continue
		}
		at := position{stage: stage, mode: modes[q.Name]}
		if it.staying.has(q.Name) {
			at.mode = mapper.Drain
		}
		switch stage {
		case journal.Moved:
			at.unfinished = len(live[q.Name]) > 0
		case journal.Draining:
			at.unfinished = differs[q.Endpoint] || unsettled || it.last.Stages[q.Name] == ""
		default:
		}
		positions[q.Name] = at
	}
	return positions, nil
}
