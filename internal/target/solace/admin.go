package solace

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// admin manages the broker over SEMP v2.
type admin struct {
	config *config.Target
	client *semp.Client
	vpns   *vpnLists
}

func path(api semp.Path, r *target.Resource) semp.Path {
	if r == nil {
		return api
	}
	return path(api, r.Parent).Join(r.Kind.Collection, r.ID...)
}

func idOf(kind *target.Kind, object semp.Object) []string {
	id := make([]string, len(kind.IDs))
	for i, name := range kind.IDs {
		id[i], _ = object[name].(string)
	}
	return id
}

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
	vpn, err := a.client.Get(ctx, path(semp.Config, desired))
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

// isLoggedIn tells too little access from a wrong password, which has the same code.
func (a *admin) isLoggedIn(ctx context.Context) bool {
	_, err := a.client.Get(ctx, aboutUser)
	return err == nil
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

func (a *admin) Apply(ctx context.Context, c target.Change) error {
	var err error
	switch r := c.Resource; c.Action {
	case target.Create:
		if err = a.client.Create(ctx, path(semp.Config, r.Parent).Join(r.Kind.Collection), r.Body()); semp.Is(err, semp.CodeAlreadyExists) {
			return nil
		}
	case target.Update:
		err = a.client.Update(ctx, path(semp.Config, r), c.To)
	case target.Remove:
		if err = a.client.Delete(ctx, path(semp.Config, r)); semp.Is(err, semp.CodeNotFound) {
			return nil
		}
	case target.Bind:
		err = a.bind(ctx, r)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", c.Action, c.Resource, withObstacle(c, err))
	}
	return nil
}

// withObstacle marks the refusals after which other changes can go on.
func withObstacle(c target.Change, err error) error {
	// Solace Cloud has an API of its own for client profiles. How SEMP refuses them there is not on record.
	notOverSEMP := c.Resource.Kind == target.ClientProfile && (semp.Is(err, codeUnsupported) || semp.Is(err, codeNotAllowed))
	switch {
	case c.Action == target.Bind:
		return err
	case semp.Is(err, semp.CodeUnauthorized) || notOverSEMP:
		return target.RefusedError{Obstacle: target.NeedsRights, Err: err}
	case semp.Is(err, semp.CodeLimitReached):
		return target.RefusedError{Obstacle: target.NoRoom, Err: err}
	default:
		return err
	}
}

func (a *admin) bind(ctx context.Context, r *target.Resource) error {
	status, err := a.client.Get(ctx, path(semp.Monitor, r))
	if err != nil {
		return err
	}
	if status["msgSpoolUsage"] != int64(0) {
		return errors.New("changing its subscription or selector would drop the messages it holds: consume them first")
	}
	if len(a.config.AMQP.Nodes) == 0 {
		return errors.New(`that is done over AMQP, and the target has no "urls"`)
	}
	// Through another VPN's port, binding would create an endpoint there.
	if err := a.CheckPort(ctx, r.Parent.Name()); err != nil {
		return err
	}
	receiver, err := receive(ctx, a.config.AMQP, target.Source{Name: r.Name(), Topic: r.Filter.Topic, Selector: r.Filter.Selector}, 0)
	if err == nil {
		receiver.Close()
	}
	return err
}
