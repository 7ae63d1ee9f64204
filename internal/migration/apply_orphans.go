package migration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// OrphanRemoval deletes one orphan.
type OrphanRemoval struct {
	Vhost string
	journal.OrphanState
	admin  target.Admin
	vpn    string
	broker string
}

func (o OrphanRemoval) change() pendingChange {
	return pendingChange{target.Delete(o.vpn, o.Kind, o.Twin), o.Vhost, o.admin, o.broker}
}

func (p *Provisioning) findOrphans(ctx context.Context, s *journal.Standing, t target.Target) error {
	admin, err := t.Admin()
	if err = errors.Join(err, s.CheckTarget(s.Versions)); err != nil {
		return err
	}
	orphans, err := s.Orphans(ctx, admin)
	if err != nil || len(orphans) == 0 {
		return err
	}
	loads, err := admin.Loads(ctx, s.Plan.VPN)
	if err != nil {
		return err
	}
	senderTo := map[string]string{}
	for _, endpoint := range slices.Sorted(maps.Keys(loads)) {
		senderTo[loads[endpoint].DeadMessageQueue] = endpoint
	}
	for _, o := range orphans {
		stillFed := slices.ContainsFunc(s.Versions, func(v *journal.Version) bool { return v.Plan.Feeds(o.Orphan) })
		switch {
		case stillFed:
			p.Kept = append(p.Kept, fmt.Sprintf("orphan %q stays until a bridge has flushed the tap", o.Twin))
		case o.Consumers > 0:
			p.Kept = append(p.Kept, fmt.Sprintf("orphan %q stays: it has consumers", o.Twin))
		case o.Messages > 0 && o.Stage.HoldsOriginals():
			p.Kept = append(p.Kept, fmt.Sprintf("orphan %q stays: its %d messages are not copies, so consume them first", o.Twin, o.Messages))
		case senderTo[o.Twin] != "": // without it, the target would delete what is rejected there
			p.Kept = append(p.Kept, fmt.Sprintf("orphan %q stays while it is the dead message queue of %q", o.Twin, senderTo[o.Twin]))
		default:
			p.Orphans = append(p.Orphans, OrphanRemoval{Vhost: s.Plan.Name, OrphanState: o, admin: admin, vpn: s.Plan.VPN, broker: t.Address().Admin})
		}
	}
	return nil
}

// forgetOrphans takes those that have been deleted out of the journals.
func (p *Provisioning) forgetOrphans(ctx context.Context, orphans []OrphanRemoval) error {
	source := p.estate.Config.Source
	for _, vhost := range p.estate.Plan.Vhosts {
		deleted := func(o journal.Orphan) bool {
			return slices.ContainsFunc(orphans, func(r OrphanRemoval) bool { return r.Vhost == vhost.Name && r.Twin == o.Twin })
		}
		if len(source.Nodes) == 0 || !slices.ContainsFunc(orphans, func(r OrphanRemoval) bool { return r.Vhost == vhost.Name }) {
			continue
		}
		conn, err := tap.Dial(ctx, source.Tap(vhost.Name, "apply"))
		if err != nil {
			return err
		}
		defer conn.Close()
		api := journal.OpenVhost(source.Management, vhost.Name)
		defer api.Close()
		if err := forget(ctx, api.Journal(journal.Wanted{Config: p.estate.Config, Plan: vhost}), conn, deleted); err != nil {
			return err
		}
	}
	return nil
}

func forget(ctx context.Context, j *journal.Journal, conn *tap.Conn, deleted func(journal.Orphan) bool) error {
	versions, err := j.Load(ctx)
	if err != nil || len(versions) == 0 {
		return err
	}
	var planErr error
	_, err = j.Update(ctx, journal.Over(conn), func(next *journal.Version, _ journal.Versions) {
		var p *journal.Plan
		p, planErr = next.Plan.With(func(in *journal.Inputs) { in.Orphans = slices.DeleteFunc(slices.Clone(in.Orphans), deleted) })
		if planErr == nil {
			next.SetPlan(p)
		}
	})
	return errors.Join(err, planErr)
}
