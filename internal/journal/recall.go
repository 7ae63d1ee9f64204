package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/mapper"
)

// WithMoved plans an estate again with what its moved queues had on RabbitMQ. They have lost their
// bindings there, and may have been deleted. Unlike InEffect, it keeps the config's modes and topics,
// and asks no target. An estate that is read from a file stays as it is.
func WithMoved(ctx context.Context, e *estate.Estate) (*estate.Estate, error) {
	if !e.Config.Source.Follows() {
		return e, nil
	}
	api := management.New(*e.Config.Source.Management)
	defer api.Close()
	inEffect, err := plansInEffect(ctx, api, e.Config, e.Plan.Vhosts)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(inEffect, hasMoved) {
		return e, nil
	}
	topology := &amqpside.Topology{Unread: e.Unread, Doubts: e.Doubts}
	for i, p := range e.Plan.Vhosts {
		v := applications(p)
		if hasMoved(inEffect[i]) {
			merged, err := Wanted{Config: e.Config, Plan: p, Whole: true}.Next(inEffect[i])
			if err != nil {
				return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
			}
			whole := applications(merged.VhostPlan)
			v.Exchanges, v.Queues, v.Bindings = whole.Exchanges, whole.Queues, whole.Bindings
		}
		topology.Vhosts = append(topology.Vhosts, v)
	}
	whole, err := estate.New(e.Config, topology)
	if err != nil {
		return nil, err
	}
	whole.Traffic = e.Traffic
	return whole, nil
}

func hasMoved(p *Plan) bool {
	return p != nil && slices.ContainsFunc(p.CutOver(), func(queue string) bool { return p.Stages[queue].OwnsBindings() })
}

// VhostsCutOver names the source's vhosts in which some queue is cut over. Without the management API there is none.
func VhostsCutOver(ctx context.Context, c *config.Config) ([]string, error) {
	if c.Source.Management == nil {
		return nil, nil
	}
	api := management.New(*c.Source.Management)
	defer api.Close()
	names, err := api.VhostNames(ctx, c.Source.Vhosts)
	if err != nil {
		return nil, err
	}
	var unplanned []*mapper.VhostPlan // stages do not depend on the configured plan
	for _, name := range names {
		unplanned = append(unplanned, &mapper.VhostPlan{Name: name})
	}
	inEffect, err := plansInEffect(ctx, api, c, unplanned)
	var cutOver []string
	for i, p := range inEffect {
		if p != nil && len(p.CutOver()) > 0 {
			cutOver = append(cutOver, names[i])
		}
	}
	return cutOver, err
}

// plansInEffect has nil for a vhost without a journal.
func plansInEffect(ctx context.Context, api *management.Client, c *config.Config, configured []*mapper.VhostPlan) ([]*Plan, error) {
	const sideBySide = 4
	plans := make([]*Plan, len(configured))
	err := fanout.Each(configured, sideBySide, func(i int, p *mapper.VhostPlan) error {
		versions, err := NewVhost(api, p.Name, 0).Journal(Wanted{Config: c, Plan: p}).Load(ctx)
		if err != nil {
			return fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		plans[i] = versions.Plan()
		return nil
	})
	return plans, err
}
