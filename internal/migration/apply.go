package migration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// ApplyOptions say what apply may remove.
type ApplyOptions struct {
	// Prune removes stale subscriptions and ACL topics.
	Prune bool
	// RemoveOrphans deletes the twins whose queues are gone.
	RemoveOrphans bool
}

// Provisioning is what apply would change. It goes by the queues' stages, not their modes.
type Provisioning struct {
	// Survey lists the changes that can be made, and what is stale, whether or not that is to be pruned.
	Survey target.Survey
	// Orphans are those to delete, and Kept tells of the others why they stay,
	// as it does of the topics and twins' names that are not the config's.
	Orphans []OrphanRemoval
	Kept    []string
	// Measured is how the brokers' limits stand against all the changes, those that are held included.
	Measured target.Measurements

	options ApplyOptions
	estate  *estate.Estate
	targets []target.Target
	// holdbacks has one for each broker.
	holdbacks map[string]*target.Holdback
}

// PlanApply compares the estate, as it stands, with its targets. The caller closes the result.
func PlanApply(ctx context.Context, e *estate.Estate, open target.Opener, o ApplyOptions) (*Provisioning, error) {
	staged, standings, err := journal.InEffect(ctx, e, open)
	if err != nil {
		return nil, err
	}
	p := &Provisioning{options: o, estate: e, holdbacks: map[string]*target.Holdback{}}
	for _, vhost := range e.Plan.Vhosts {
		s := standings[vhost.Name]
		if err := s.CheckTemplates(s.Versions.Plan()); err != nil {
			return nil, err
		}
		p.Kept = append(p.Kept, s.Kept(s.Plan)...)
	}
	if p.Survey, err = target.NewSurvey(ctx, staged, open); err != nil {
		return nil, err
	}
	for _, vhost := range e.Plan.Vhosts {
		if s := standings[vhost.Name]; o.RemoveOrphans && len(s.Versions) > 0 {
			p.targets = append(p.targets, open(vhost.Name))
			if err := p.findOrphans(ctx, s, p.targets[len(p.targets)-1]); err != nil {
				p.Close()
				return nil, fmt.Errorf("vhost %q: %w", vhost.Name, err)
			}
		}
	}
	for _, site := range p.Survey {
		site.Changes = slices.DeleteFunc(site.Changes, func(c target.Change) bool {
			doomed := slices.ContainsFunc(p.Orphans, func(o OrphanRemoval) bool { return o.Vhost == site.Plan.Name && o.Twin == c.Endpoint() })
			return doomed || !standings[site.Plan.Name].Allows(c)
		})
		var stranded []journal.Stranded
		site.Changes, stranded = standings[site.Plan.Name].Plan.SpareMovedTwins(site.Changes)
		for _, twin := range stranded {
			p.Kept = append(p.Kept, twin.String())
		}
		premature := checkNotPremature(ctx, e.Config.Source, standings[site.Plan.Name], site.Changes)
		_, endangered, unread := target.SpareOriginals(ctx, site.Admin, site.Plan, site.Changes)
		if err := errors.Join(premature, endangered, unread); err != nil {
			p.Close()
			return nil, fmt.Errorf("vhost %q: %w", site.Plan.Name, err)
		}
	}
	if err := p.judge(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// judge measures the changes, and holds back those that the SEMP user may not make.
func (p *Provisioning) judge(ctx context.Context) (err error) {
	if p.Measured, err = p.Survey.MeasureFor(ctx, p.changesOf); err != nil {
		return err
	}
	for _, site := range p.Survey {
		if len(site.Changes) == 0 {
			continue
		}
		rights, err := site.Admin.Rights(ctx, site.Plan.VPN)
		if err != nil {
			return err
		}
		holdback := p.holdback(site.Broker())
		if !p.options.Prune {
			holdback.Keep(site.Changes)
		}
		site.Changes = slices.DeleteFunc(site.Changes, func(c target.Change) bool { return p.isDue(c) && !holdback.Admit(site.Admin, rights, c) })
	}
	return nil
}

func (p *Provisioning) holdback(broker string) *target.Holdback {
	if p.holdbacks[broker] == nil {
		p.holdbacks[broker] = new(target.Holdback)
	}
	return p.holdbacks[broker]
}

// CheckFit refuses changes that some broker is known to have no room for.
func (p *Provisioning) CheckFit() error {
	if err := p.Measured.Check(); err != nil {
		return fmt.Errorf("nothing was changed, since %w", err)
	}
	return nil
}

// Held returns the changes that cannot be made. After Run, those that a broker refused are among them.
func (p *Provisioning) Held() (held []target.Held) {
	for _, broker := range slices.Sorted(maps.Keys(p.holdbacks)) {
		held = append(held, p.holdbacks[broker].Held...)
	}
	return held
}

// LeavesUsersOut reports whether some vhost's users were not compared.
func (p *Provisioning) LeavesUsersOut() bool {
	return slices.ContainsFunc(p.Survey, func(site target.Site) bool { return p.estate.Config.Target(site.Plan.Name).LeavesUsersOut() })
}

// Close drops idle connections.
func (p *Provisioning) Close() {
	p.Survey.Close()
	for _, t := range p.targets {
		t.Close()
	}
}

type pendingChange struct {
	target.Change
	vhost  string
	admin  target.Admin
	broker string
}

func (p *Provisioning) isDue(c target.Change) bool {
	return c.Action != target.Remove || p.options.Prune
}

// changes begins with the orphans, since they make room for the rest.
func (p *Provisioning) changes() (all []pendingChange) {
	for _, o := range p.Orphans {
		all = append(all, o.change())
	}
	for _, site := range p.Survey {
		for _, c := range site.Changes {
			if p.isDue(c) {
				all = append(all, pendingChange{c, site.Plan.Name, site.Admin, site.Broker()})
			}
		}
	}
	return all
}

// changesOf returns a site's changes in Run's order. The first site on a broker has all its orphans.
func (p *Provisioning) changesOf(site target.Site) (changes []target.Change) {
	first := slices.IndexFunc(p.Survey, func(other target.Site) bool { return other.Broker() == site.Broker() })
	for _, o := range p.Orphans {
		if o.broker == site.Broker() && p.Survey[first].State == site.State {
			changes = append(changes, o.change().Change)
		}
	}
	return append(changes, slices.DeleteFunc(slices.Clone(site.Changes), func(c target.Change) bool { return !p.isDue(c) })...)
}

// Count returns how many changes Run makes, and how many stale topics it keeps.
func (p *Provisioning) Count() (changes, stale int) {
	changes = len(p.changes())
	listed := len(p.Orphans)
	for _, site := range p.Survey {
		listed += len(site.Changes)
	}
	return changes, listed - changes
}

// IsWithin reports whether every change is one that shown has too.
func (p *Provisioning) IsWithin(shown *Provisioning) bool {
	describe := func(c pendingChange) string { return fmt.Sprintf("%q %s %s", c.vhost, c.Action, c.Change) }
	agreed := map[string]bool{}
	for _, c := range shown.changes() {
		agreed[describe(c)] = true
	}
	return !slices.ContainsFunc(p.changes(), func(c pendingChange) bool { return !agreed[describe(c)] })
}

// Run makes the changes, and tells progress how many are made. What a broker does not allow,
// or has no room for, is held and stops nothing else. The caller holds the lock.
func (p *Provisioning) Run(ctx context.Context, progress func(made int)) error {
	count := 0
	var deleted []OrphanRemoval
	for i, c := range p.changes() {
		made, err := p.holdback(c.broker).Apply(ctx, c.admin, c.Change)
		if err != nil {
			return errors.Join(err, p.forgetOrphans(ctx, deleted))
		}
		if !made {
			continue
		}
		if i < len(p.Orphans) {
			deleted = append(deleted, p.Orphans[i])
		}
		count++
		progress(count)
	}
	return p.forgetOrphans(ctx, deleted)
}
