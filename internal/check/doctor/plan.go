package doctor

import (
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// loadPlan finds the vhosts to examine, with or without a plan.
func (d *doctor) loadPlan(ctx context.Context, api checkup.Check) checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.topology", Claim: "The topology can be read and planned, and has something for the bridge to carry", Needed: true,
		Consequence: "The bridge does not start.",
	}
	if d.source.Follows() && api.Outcome != checkup.Pass {
		d.vhosts = namedVhosts(d.source.Vhosts)
		return c.Skipped(noManagement)
	}
	var err error
	if d.estate, err = estate.Load(ctx, d.Config, d.Stdin); err != nil {
		d.vhosts = namedVhosts(d.source.Vhosts)
		return c.Failed(err.Error(), "Correct the config until `topicbridge plan` works.")
	}

	var all []*vhost
	twins := 0
	for _, p := range d.estate.Plan.Vhosts {
		v := d.look(ctx, p, api)
		all = append(all, v)
		if bridge.WouldServe(v.standing) || v.fault != nil && api.Outcome == checkup.Pass {
			d.vhosts = append(d.vhosts, v)
			twins += len(v.standing.Plan.Stages)
		}
	}
	if len(d.vhosts) > 0 {
		return c.Passed(term.Count(twins, "twin") + " in " + term.Count(len(d.vhosts), "vhost"))
	}
	d.vhosts = all
	c.Consequence = "The bridge has nothing to do, and the checks that depend on the plan have had nothing to try."
	return c.Failed("no queue in mirror or moved mode has a binding", "Look at the source's vhosts and at the queues' modes with `topicbridge plan`.")
}

func namedVhosts(names []string) (vhosts []*vhost) {
	if len(names) == 0 {
		return []*vhost{{name: "/", guessed: true}}
	}
	for _, name := range names {
		vhosts = append(vhosts, &vhost{name: name})
	}
	return vhosts
}

// look reads the plan in effect and the live policies. Failing that, it makes do with the config's plan.
func (d *doctor) look(ctx context.Context, p *mapper.VhostPlan, api checkup.Check) *vhost {
	v := &vhost{name: p.Name, unread: checkup.Obstacle{Why: "the vhost could not be read", Fix: "Mend rabbitmq.plan, and run doctor again."}}
	switch {
	case d.source.Management == nil:
		v.unread = checkup.Obstacle{Why: "only the policies in the definitions file were seen", Fix: setManagement}
	case api.Outcome != checkup.Pass:
		v.fault, v.unread = errNoManagement, noManagement
	default:
		v.fault = d.lookLive(ctx, v, p)
	}
	if v.standing == nil {
		v.standing = journal.AsConfigured(d.Config, p)
	}
	return v
}

func (d *doctor) lookLive(ctx context.Context, v *vhost, p *mapper.VhostPlan) error {
	standing, err := journal.Look(ctx, d.estate, p, d.Open)
	if err != nil {
		return err
	}
	v.standing = standing
	live := &amqpside.Topology{Vhosts: []amqpside.Vhost{*p.Source}, Unread: d.estate.Unread}
	if !d.source.Follows() {
		source := d.source
		source.Vhosts = []string{p.Name}
		if live, err = estate.ReadLive(ctx, source); err != nil {
			return err
		}
	}
	v.standing.Live, v.unread = &live.Vhosts[0], checkup.Obstacle{}
	if slices.Contains(live.Unread, "operator policies") {
		v.unread = checkup.Obstacle{Why: "the user may not read operator policies", Fix: "Run doctor once as a user with the tag policymaker."}
	}
	return nil
}

// vpnOf returns "" if the Message VPN is not known.
func (d *doctor) vpnOf(v *vhost) string {
	if v.standing != nil {
		return v.standing.Plan.VPN
	}
	if t := d.Config.Target(v.name); t != nil && t.VPN != "" {
		return t.VPN
	}
	empty, err := estate.New(d.Config, &amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: v.name}}})
	if v.guessed || err != nil {
		return ""
	}
	return empty.Plan.Vhosts[0].VPN
}
