package migration

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Retarget makes the config's target the journal's, for one vhost. It calls confirm
// with both plans, holding the lock and the lease, and reports whether there was a change.
func Retarget(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, open target.Opener, force bool, confirm func(before, after *journal.Plan) error) (bool, error) {
	source := e.Config.Source
	t := open(p.Name)
	defer t.Close()
	wanted := journal.Wanted{Config: e.Config, Plan: p, Target: t.Address()}
	if err := source.NeedManagement(); err != nil {
		return false, err
	}
	api := journal.OpenVhost(source.Management, p.Name)
	defer api.Close()
	j := api.Journal(wanted)
	if versions, err := j.Load(ctx); err != nil || wanted.CheckTarget(versions) == nil {
		return false, err
	}
	if len(wanted.Target.Nodes) == 0 {
		return false, errors.New(`it has no target with "urls"`)
	}

	conn, err := tap.Dial(ctx, source.Tap(p.Name, "retarget"))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	if err := errors.Join(takeLock(ctx, conn), takeLease(ctx, conn)); err != nil {
		return false, err
	}
	versions, err := j.Load(ctx)
	if err != nil {
		return false, err
	}
	before := versions.Plan()
	if cutOver := before.CutOver(); len(cutOver) > 0 && !force {
		return false, fmt.Errorf("queue %q is %s, and what its twin holds would stay behind: "+
			"cut it over to mirror first, or pass --force if this is the same broker, or its consumers have moved", cutOver[0], before.Stages[cutOver[0]])
	}
	if len(versions.Plans()) > 1 && !force {
		return false, errors.New("the tap's backlog spans several plans, and would all be routed by the last: run the bridge on the old target first, or pass --force")
	}
	after, err := before.With(func(in *journal.Inputs) { in.Target, in.Options.VPN = wanted.Target, p.VPN })
	if err != nil {
		return false, err
	}
	if err := confirm(before, after); err != nil {
		return false, err
	}
	_, err = j.Append(ctx, journal.Over(conn), versions, func(next *journal.Version) {
		next.SetPlan(after)
		next.ForgetBacklog()
	})
	return err == nil, err
}
