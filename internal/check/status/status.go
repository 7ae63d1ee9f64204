// Package status looks at both brokers, and changes neither.
package status

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/drift"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/mapper"
)

// Status is the state of a migration.
type Status struct {
	FormatVersion int     `json:"format_version"`
	Vhosts        []Vhost `json:"vhosts"`
}

// Vhost is the state of one vhost. What could not be looked at is null.
type Vhost struct {
	Name   string   `json:"name"`
	Tap    *Tap     `json:"tap"`
	Parked int      `json:"parked"`
	Drift  []string `json:"drift"`
	Target *Target  `json:"target"`
}

// Tap is the state of the tap queue.
type Tap struct {
	// Depth includes the messages that a bridge holds, if the management API tells.
	Depth     int `json:"depth"`
	Consumers int `json:"consumers"`
}

// Target is the state of the twins.
type Target struct {
	VPN     string `json:"vpn"`
	Matches bool   `json:"matches_plan"`
	// Differences are the changes that apply --prune would make to them.
	Differences []string `json:"differences"`
	// Unread are the twins that hold messages and have no consumer.
	Unread []provision.Backlog `json:"unread_twins"`
}

// Differs reports whether either broker differs from the plan.
func (s *Status) Differs() bool {
	for _, v := range s.Vhosts {
		if len(v.Drift) > 0 || v.Target != nil && !v.Target.Matches {
			return true
		}
	}
	return false
}

// Read looks at each vhost that has queues.
func Read(ctx context.Context, e *estate.Estate) (*Status, error) {
	if len(e.Config.Source.Nodes) == 0 {
		return nil, errors.New(`no RabbitMQ to look at: give a config with -c FILE whose source has "urls"`)
	}
	s := &Status{FormatVersion: 1, Vhosts: []Vhost{}}
	for _, p := range e.Plan.Vhosts {
		if len(p.Queues) == 0 && len(e.Plan.Vhosts) > 1 {
			continue
		}
		v := Vhost{Name: p.Name}
		for _, read := range []func(context.Context, *config.Config, *mapper.VhostPlan) error{v.readTap, v.readDrift, v.readTarget} {
			if err := read(ctx, e.Config, p); err != nil {
				return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
			}
		}
		s.Vhosts = append(s.Vhosts, v)
	}
	return s, nil
}

func (v *Vhost) readTap(ctx context.Context, c *config.Config, _ *mapper.VhostPlan) error {
	conn, err := tap.Dial(ctx, c.Source.Tap(v.Name, "status"))
	if err != nil {
		return err
	}
	defer conn.Close()
	queues := c.Source.Queues()
	parked, err := conn.Inspect(ctx, queues.Parked)
	if v.Parked = parked.Ready; err != nil && !errors.Is(err, tap.ErrNotFound) {
		return err
	}
	depth, err := conn.Inspect(ctx, queues.Tap)
	if errors.Is(err, tap.ErrNotFound) {
		return nil
	}
	v.Tap = &Tap{depth.Ready, depth.Consumers}
	if err == nil && depth.Consumers > 0 && c.Source.Management != nil {
		api := management.New(*c.Source.Management)
		defer api.Close()
		var held int
		held, err = api.Unacknowledged(ctx, v.Name, queues.Tap)
		v.Tap.Depth += held
	}
	return err
}

func (v *Vhost) readDrift(ctx context.Context, c *config.Config, p *mapper.VhostPlan) error {
	if c.Source.Management == nil {
		return nil
	}
	if v.Drift = []string{}; c.Source.Definitions == "" {
		return nil // the plan was just made from the live broker
	}
	source := c.Source
	source.Vhosts = []string{v.Name}
	topology, err := estate.ReadLive(ctx, source)
	if err != nil {
		return err
	}
	live, err := estate.New(c, topology)
	if err == nil {
		v.Drift = append(v.Drift, drift.Find(p, live.Plan.Vhosts[0])...)
	}
	return err
}

func (v *Vhost) readTarget(ctx context.Context, c *config.Config, p *mapper.VhostPlan) error {
	if t := c.Target(v.Name); t == nil || t.SEMP == nil {
		return nil
	}
	target, err := provision.Open(c.Target(v.Name), v.Name)
	if err != nil {
		return err
	}
	defer target.Close()
	state, err := target.Compare(ctx, p, nil)
	if err != nil {
		return err
	}
	v.Target = &Target{VPN: p.VPN, Matches: len(state.Changes) == 0, Differences: []string{}, Unread: []provision.Backlog{}}
	for _, change := range state.Changes {
		v.Target.Differences = append(v.Target.Differences, fmt.Sprintf("%s %s", change.Action, change))
	}
	backlogs, err := target.Backlogs(ctx, p)
	for _, b := range backlogs {
		if b.Consumers == 0 {
			v.Target.Unread = append(v.Target.Unread, b)
		}
	}
	return err
}
