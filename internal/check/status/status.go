// Package status looks at both brokers, and changes neither.
package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Status is the state of a migration.
type Status struct {
	FormatVersion int     `json:"format_version"`
	Vhosts        []Vhost `json:"vhosts"`
}

// Vhost is the state of one vhost. What could not be looked at is null.
type Vhost struct {
	Name   string `json:"name"`
	Tap    *Tap   `json:"tap"`
	Parked int    `json:"parked"`
	// Waiting lists the twins that have not caught up after refusing messages.
	Waiting []Waiting `json:"waiting"`
	Drift   []string  `json:"drift"`
	Target  *Target   `json:"target"`
	// Stages holds that of each queue with a twin, and Due names those that are not in their configured mode.
	Stages map[string]journal.Stage `json:"stages"`
	Due    []string                 `json:"cutover_due"`
	// Rebound names the moved queues that an application has bound again.
	Rebound []string `json:"rebound"`
	Orphans []Orphan `json:"orphans"`
	Blind   []Blind  `json:"blind_intervals"`
	Limits  []Limit  `json:"limits"`
}

// Waiting is the overflow queue of a twin.
type Waiting struct {
	Queue string `json:"queue"`
	// Messages includes those that a bridge holds, if the management API tells.
	Messages int `json:"messages"`
}

// Orphan is a twin whose queue is gone.
type Orphan struct {
	Queue     string `json:"queue"`
	Twin      string `json:"twin"`
	Messages  int    `json:"messages"`
	Consumers int    `json:"consumers"`
}

// Blind is an interval in which a twin may have missed messages. To is null while it is open.
type Blind struct {
	Queue string     `json:"queue"`
	From  time.Time  `json:"from"`
	To    *time.Time `json:"to"`
	Cause string     `json:"cause"`
}

// Backlog is a twin that holds messages.
type Backlog struct {
	Queue     string      `json:"queue"`
	Mode      mapper.Mode `json:"mode"`
	Messages  int         `json:"messages"`
	Consumers int         `json:"consumers"`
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
	Unread []Backlog `json:"unread_twins"`
}

// Differs reports whether either broker differs from the plan.
func (s *Status) Differs() bool {
	for _, v := range s.Vhosts {
		if len(v.Drift) > 0 || len(v.Waiting) > 0 || len(v.Rebound) > 0 || v.lacksItsTap() || len(v.blindNow()) > 0 || v.Target != nil && !v.Target.Matches {
			return true
		}
	}
	return false
}

// lacksItsTap reports whether some twin that only the tap feeds is fed by nothing.
func (v *Vhost) lacksItsTap() bool {
	return v.Tap == nil && slices.Contains(slices.Collect(maps.Values(v.Stages)), journal.Moved)
}

// blindNow names the queues whose twins may be missing messages at this moment.
func (v *Vhost) blindNow() (queues []string) {
	for _, b := range v.Blind {
		if b.To == nil {
			queues = append(queues, b.Queue)
		}
	}
	return queues
}

// Read looks at each vhost that has queues.
func Read(ctx context.Context, e *estate.Estate, open target.Opener) (*Status, error) {
	if len(e.Config.Source.Nodes) == 0 {
		return nil, errors.New(`no RabbitMQ to look at: give a config with -c FILE whose source has "urls"`)
	}
	s := &Status{FormatVersion: 1, Vhosts: []Vhost{}}
	for _, p := range e.Plan.Vhosts {
		v := Vhost{Name: p.Name}
		standing, err := look(ctx, e, p, open)
		if err == nil && len(standing.Plan.Queues)+len(standing.Plan.Orphans) == 0 && len(e.Plan.Vhosts) > 1 {
			continue
		}
		if err == nil {
			err = v.read(ctx, standing, open)
		}
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		s.Vhosts = append(s.Vhosts, v)
	}
	return s, nil
}

func look(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, open target.Opener) (*journal.Standing, error) {
	s, err := journal.Look(ctx, e, p, open)
	if err == nil && len(s.Target.Nodes) > 0 {
		err = s.CheckTarget(s.Versions)
	}
	return s, err
}

func (v *Vhost) read(ctx context.Context, s *journal.Standing, open target.Opener) error {
	v.readJournal(s)
	if err := v.readQueues(ctx, s); err != nil {
		return err
	}
	if err := v.readDrift(ctx, s); err != nil {
		return err
	}
	if err := v.readLimits(ctx, s); err != nil {
		return err
	}
	t := open(v.Name)
	defer t.Close()
	if admin, noAdmin := t.Admin(); noAdmin == nil {
		return v.readTarget(ctx, s, admin)
	}
	return nil
}

func (v *Vhost) readJournal(s *journal.Standing) {
	v.Stages, v.Due, v.Rebound, v.Blind = s.Plan.Stages, append([]string{}, s.Due(s.Plan)...), []string{}, []Blind{}
	if len(s.Versions) == 0 {
		return
	}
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

func (v *Vhost) readDrift(ctx context.Context, s *journal.Standing) (err error) {
	source := s.Config.Source
	if source.Management == nil {
		return nil
	}
	v.Drift = []string{}
	if source.Follows() {
		return nil // the plan was just made from the live broker
	}
	live := s.Live
	if live == nil {
		api := journal.OpenVhost(source.Management, v.Name)
		defer api.Close()
		if live, err = api.Live(ctx); err != nil {
			return err
		}
	}
	found, err := estate.Drift(s.Config, s.Wanted.Plan, s.Plan.VhostPlan, live)
	v.Drift = append(v.Drift, found...)
	return err
}

func (v *Vhost) readTarget(ctx context.Context, s *journal.Standing, admin target.Admin) error {
	state, err := admin.Compare(ctx, s.Plan.VhostPlan, nil)
	if err != nil {
		return err
	}
	v.Target = &Target{VPN: s.Plan.VPN, Differences: []string{}}
	for _, change := range state.Changes {
		if s.Allows(change) {
			v.Target.Differences = append(v.Target.Differences, fmt.Sprintf("%s %s", change.Action, change))
		}
	}
	v.Target.Matches = len(v.Target.Differences) == 0
	if v.Target.Unread, err = unreadTwins(ctx, s.Plan, admin); err != nil {
		return err
	}
	orphans, err := s.Orphans(ctx, admin)
	v.Orphans = []Orphan{}
	for _, o := range orphans {
		v.Orphans = append(v.Orphans, Orphan{Queue: o.Queue, Twin: o.Twin, Messages: o.Messages, Consumers: o.Consumers})
	}
	return err
}

func unreadTwins(ctx context.Context, p *journal.Plan, admin target.Admin) ([]Backlog, error) {
	depths, err := admin.Depths(ctx, p.VPN)
	if err != nil {
		return nil, err
	}
	unread := []Backlog{}
	for _, q := range p.Queues {
		if depths[q.Endpoint] == 0 || q.Mode == mapper.Skip {
			continue
		}
		consumers, err := admin.Consumers(ctx, p.VPN, q.Endpoint)
		if err != nil {
			return nil, err
		}
		if consumers == 0 {
			unread = append(unread, Backlog{Queue: q.Name, Mode: q.Mode, Messages: depths[q.Endpoint]})
		}
	}
	return unread, nil
}
