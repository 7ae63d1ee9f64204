package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// review withdraws the verdicts of queues that changed stage, and looks for the causes of differences.
func (o Options) review(ctx context.Context, s *site, seen *observation) ([]Queue, error) {
	versions, err := journal.NewVhost(s.api, s.Plan.Name, 0).Journal(s.Wanted).Load(ctx)
	if err != nil {
		return nil, err
	}
	c := clues{byName: seen.byName, shovels: s.Wanted.Plan.Source.Shovelled, changes: s.compareDiffering(ctx, seen.queues)}
	stages := map[string]journal.Stage{}
	if newest := versions.Newest(); newest != nil {
		stages, c.blind = newest.Plan.Stages, overlapping(newest.Blind, seen.from, seen.to)
		c.replanned = len(s.Versions) == 0 || newest.Since != s.Versions.Newest().Since
	}
	queues := seen.queues
	for i, it := range s.subjects {
		q := queues[i]
		switch now, known := stages[it.Name]; {
		case known && now != it.stage:
			queues[i] = it.row().with(CannotTell, fmt.Sprintf("its stage changed to %s in the window", now))
		case !known && s.wasInEffect(it) && q.Verdict != CannotTell:
			queues[i] = it.row().with(CannotTell, "it left the plan in the window")
		case it.standIn != "" && q.Verdict == Missing && s.isBound(ctx, it):
			queues[i] = it.row().with(CannotTell, reboundUnseen)
		default:
			queues[i] = q.with(q.Verdict, c.explain(it, q)...)
		}
	}
	if len(o.Queues) > 0 {
		return queues, nil
	}
	for _, name := range slices.Sorted(maps.Keys(stages)) {
		if _, known := s.Plan.Stages[name]; !known && c.replanned {
			newcomer := subject{QueuePlan: versions.Plan().Queue(name), stage: stages[name]}
			queues = append(queues, newcomer.row().with(CannotTell, "it joined the plan in the window"))
		}
	}
	unplanned, err := s.unplanned()
	joined := func(q Queue) bool { return c.replanned && stages[q.Name] != "" }
	return append(queues, slices.DeleteFunc(unplanned, joined)...), err
}

// unplanned gives a row to each queue that the definitions file lacks, and the config does not skip.
func (s *site) unplanned() (queues []Queue, err error) {
	if s.Live == nil || s.Config.Source.Follows() {
		return nil, nil
	}
	onBroker, err := estate.New(s.Config, &amqpside.Topology{Vhosts: []amqpside.Vhost{*s.Live}})
	if err != nil {
		return nil, err
	}
	for _, q := range onBroker.Plan.Vhosts[0].Queues {
		if q.Mode != mapper.Skip && s.Plan.Queue(q.Name) == nil {
			row := Queue{Name: q.Name, Stage: "unplanned"}
			queues = append(queues, row.with(CannotTell, "it has no twin, since the definitions file lacks it: export again, and reload the bridge"))
		}
	}
	return queues, nil
}

// wasInEffect tells a queue that the journal had at the start from one that only the config would add.
func (s *site) wasInEffect(it *subject) bool {
	return len(s.Versions) > 0 && s.Versions.Plan().Stages[it.Name] != ""
}

func (s *site) isBound(ctx context.Context, it *subject) bool {
	bindings, err := s.api.QueueBindings(ctx, s.Plan.Name, it.Name)
	return err == nil && len(bindings) > 0
}

// compareDiffering reads the twins that differ. It only adds to the reasons, so its failure is only logged.
func (s *site) compareDiffering(ctx context.Context, queues []Queue) []target.Change {
	const most = 50 // five seconds' worth of requests
	var part target.Part
	for _, q := range queues {
		if q.Difference > 0 && len(part.Endpoints) < most {
			part.Endpoints = append(part.Endpoints, q.Twin)
		}
	}
	if len(part.Endpoints) == 0 {
		return nil
	}
	state, err := s.admin.CompareSome(ctx, s.Plan.VhostPlan, part)
	if err != nil {
		s.log.Warn("cannot compare the twins with the plan", "error", err)
		return nil
	}
	return state.Changes
}
