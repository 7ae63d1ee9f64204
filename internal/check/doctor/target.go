package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// tenancy is the vhosts that go to one Message VPN by the same ways in.
type tenancy struct {
	target target.Target
	ways   string
	vpn    string
	vhosts []*vhost
	found  target.Examination
	// sites is nil unless the VPN could be compared with each plan, and uncompared then says why.
	sites      target.Survey
	uncompared checkup.Obstacle
}

// plans returns each vhost's plan in effect, and the config's too while a cutover is due.
func (t *tenancy) plans() (plans []*mapper.VhostPlan) {
	for _, v := range t.vhosts {
		if s := v.standing; s != nil {
			plans = append(plans, s.Plan.VhostPlan)
			if len(s.Due(s.Plan)) > 0 {
				plans = append(plans, s.Wanted.Plan)
			}
		}
	}
	return plans
}

func (d *doctor) examineTargets(ctx context.Context) (sections []Section) {
	for _, tenancies := range d.byBroker() {
		sections = append(sections, d.examineBroker(ctx, tenancies)...)
		for _, t := range tenancies {
			t.target.Close()
		}
	}
	return sections
}

// byBroker opens the targets, and sorts the vhosts so that nothing is tried twice.
func (d *doctor) byBroker() (brokers [][]*tenancy) {
	var all []*tenancy
	for _, v := range d.vhosts {
		ways, vpn := waysIn(d.Config.Target(v.name)), d.vpnOf(v)
		if i := slices.IndexFunc(all, func(t *tenancy) bool { return t.ways == ways && t.vpn == vpn }); i >= 0 {
			all[i].vhosts = append(all[i].vhosts, v)
			continue
		}
		t := &tenancy{target: d.Open(v.name), ways: ways, vpn: vpn, vhosts: []*vhost{v}}
		all = append(all, t)
		i := slices.IndexFunc(brokers, func(others []*tenancy) bool {
			return others[0].ways == ways || others[0].target.Address().SameBroker(t.target.Address())
		})
		if i < 0 {
			brokers = append(brokers, []*tenancy{t})
		} else {
			brokers[i] = append(brokers[i], t)
		}
	}
	return brokers
}

// waysIn is equal for targets with the same addresses and logins. It holds their passwords.
func waysIn(t *config.Target) string {
	if t == nil {
		return ""
	}
	ways := fmt.Sprint(t.AMQP.Nodes)
	if t.SEMP != nil {
		ways += fmt.Sprint(*t.SEMP)
	}
	return ways
}

func (d *doctor) examineBroker(ctx context.Context, tenancies []*tenancy) []Section {
	address := tenancies[0].target.Address()
	broker := Section{Side: Target, Address: cmp.Or(address.Admin, address.String())}
	var sections []Section
	var plans []*mapper.VhostPlan
	for _, t := range tenancies {
		d.Progress(fmt.Sprintf("examining Message VPN %q", t.vpn))
		t.found = t.target.Examine(ctx, t.vpn, t.plans()...)
		d.compare(ctx, t)
		s := Section{Side: Target, Address: t.target.Address().String(), VPN: t.vpn, Checks: append(t.found.Checks, checkRights(ctx, t)...)}
		for _, v := range t.vhosts {
			s.Vhosts = append(s.Vhosts, v.name)
		}
		sections, plans = append(sections, s), append(plans, t.plans()...)
		broker.Version, broker.Sandbox = cmp.Or(broker.Version, t.found.Version), broker.Sandbox || t.found.Sandbox
	}
	d.Progress("measuring the target's room")
	broker.Checks = checkFit(ctx, tenancies)

	d.Progress("trying the assumptions about the target")
	usable := slices.IndexFunc(tenancies, func(t *tenancy) bool { return !t.found.Untried.Blocks() })
	broker.Checks = append(broker.Checks, tenancies[max(usable, 0)].found.TryAssumptions(ctx, plans...)...)
	return append([]Section{broker}, sections...)
}

// compare reads what apply would have to change.
func (d *doctor) compare(ctx context.Context, t *tenancy) {
	t.uncompared = t.found.Unmanaged
	if d.estate == nil && !t.uncompared.Blocks() {
		t.uncompared = checkup.NoPlan
	}
	if t.uncompared.Blocks() {
		return
	}
	admin, err := t.target.Admin()
	for _, v := range t.vhosts {
		var state *target.State
		if err == nil {
			users, _ := d.estate.Users(v.standing.Wanted.Plan)
			state, err = admin.Compare(ctx, v.standing.Plan.VhostPlan, users)
		}
		if err != nil {
			t.sites, t.uncompared = nil, cmp.Or(t.found.Closed, checkup.ObstacleOf(err))
			return
		}
		t.sites = append(t.sites, target.NewSite(state, admin, t.target))
	}
}
