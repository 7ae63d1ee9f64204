// Package doctor finds out whether a plan will work on two brokers. It changes
// nothing on RabbitMQ, and on the target only what it removes again.
package doctor

import (
	"context"
	"io"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Options are what a checkup needs.
type Options struct {
	Config *config.Config
	// Stdin is read if the config's definitions are "-".
	Stdin io.Reader
	Open  target.Opener
	// Version is topicbridge's.
	Version string
	// Progress is told of each step as it begins.
	Progress func(step string)
}

// doctor makes one checkup.
type doctor struct {
	Options
	source config.Source
	// estate is nil if the topology could not be planned.
	estate *estate.Estate
	vhosts []*vhost
}

// vhost is one that a bridge would serve.
type vhost struct {
	name string
	// guessed is set if neither a topology nor the config names any vhost.
	guessed bool
	// standing is nil if there is no plan.
	standing *journal.Standing
	// unread is why the live broker's policies are not all known.
	unread checkup.Obstacle
	// fault is why the standing may not be the true one, or nil.
	fault error
}

// Run makes every check that it can. If ctx ends first, the report is
// good only for Leftovers.
func Run(ctx context.Context, o Options) *Report {
	d := &doctor{Options: o, source: o.Config.Source}
	d.Progress("reading the topology")
	management := d.checkManagement(ctx)
	topology := d.loadPlan(ctx, management)

	sections := d.examineRabbitMQ(ctx, management, topology)
	sections = append(sections, d.examineTargets(ctx)...)
	return newReport(o.Version, sections, newRedactor(d.logins(), d.names()))
}

// logins lists those that any broker may have been given.
func (d *doctor) logins() (all []login) {
	for _, node := range d.source.Nodes {
		all = append(all, login{node.Username, node.Password})
	}
	if api := d.source.Management; api != nil {
		all = append(all, login{api.Username, api.Password})
	}
	for _, v := range d.vhosts {
		t := d.Config.Target(v.name)
		if t == nil {
			continue
		}
		for _, node := range t.AMQP.Nodes {
			all = append(all, login{node.Username, node.Password})
		}
		if t.SEMP != nil {
			all = append(all, login{t.SEMP.Username, t.SEMP.Password})
		}
	}
	return all
}

// names lists those that head the report's sections.
func (d *doctor) names() (all []string) {
	for _, v := range d.vhosts {
		all = append(all, v.name, d.vpnOf(v))
	}
	return all
}
