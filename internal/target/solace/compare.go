package solace

import (
	"context"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Compare(ctx context.Context, p *mapper.VhostPlan, users []access.User) (*target.State, error) {
	return a.compare(ctx, p, target.Part{List: true, Users: users}, func(string) bool { return true })
}

func (a *admin) CompareSome(ctx context.Context, p *mapper.VhostPlan, part target.Part) (*target.State, error) {
	const perPage = 100
	wanted := map[string]bool{}
	for _, name := range part.Endpoints {
		wanted[name] = true
	}
	listingIsCheaper := len(wanted) > 2+len(p.Queues)/perPage
	part.List = part.List || listingIsCheaper
	return a.compare(ctx, p, part, func(name string) bool { return wanted[name] })
}

func (a *admin) compare(ctx context.Context, p *mapper.VhostPlan, part target.Part, wanted func(endpoint string) bool) (*target.State, error) {
	twins, _ := settings.Map(p)
	if a.config.LeavesUsersOut() {
		part.Users = nil
	}
	desired := target.Desired(p, twins, part.Users)
	if a.config.MirrorQuota > 0 {
		target.BoundMirrors(desired, a.config.MirrorQuota)
	}
	target.GiveToBridge(desired, a.config.Username())
	d := newDiffer(a.client, p, wanted, part.Each)
	var err error
	if part.List {
		err = a.compareVPN(ctx, d, desired)
	} else {
		err = d.compareEach(ctx, desired.Children)
	}
	if err != nil {
		return nil, err
	}
	return d.state(p), nil
}

func (a *admin) compareVPN(ctx context.Context, d *differ, desired *target.Resource) error {
	vpn, err := a.client.Get(ctx, desired.Path(semp.Config))
	if semp.Is(err, semp.CodeNotFound) {
		err = a.planVPN(ctx, desired)
	}
	if semp.Is(err, semp.CodeUnauthorized) && a.isLoggedIn(ctx) {
		return fmt.Errorf("SEMP user %q may not read Message VPN %q: check the target's vpn, "+
			"or have an administrator create the VPN and give the user read-write access to it: %w", a.config.SEMP.Username, desired.Name(), err)
	}
	if err != nil {
		return err
	}
	return d.compare(ctx, desired, vpn)
}

// planVPN fits a VPN that is missing to the broker.
func (a *admin) planVPN(ctx context.Context, vpn *target.Resource) error {
	spool, err := a.brokerSpool(ctx)
	if err != nil {
		return err
	}
	target.SizeNewVPN(vpn, spool)
	return a.openAMQPPort(ctx, vpn)
}
