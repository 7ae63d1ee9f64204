package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/shell"
)

// sideBySide is how many vhosts are examined at once.
const sideBySide = 4

// entry is how logging in to RabbitMQ went.
type entry struct {
	check checkup.Check
	// nodes are those that took the credentials.
	nodes   []tap.Node
	version string
}

func (e entry) obstacle() checkup.Obstacle {
	if len(e.nodes) > 0 {
		return checkup.Obstacle{}
	}
	return checkup.After(e.check, "the user cannot log in to RabbitMQ")
}

func (e entry) dial(ctx context.Context, vhost string) (*tap.Conn, error) {
	return tap.Dial(ctx, tap.Options{Nodes: e.nodes, Vhost: vhost, Name: connectionName})
}

const connectionName = "topicbridge doctor"

func (d *doctor) examineRabbitMQ(ctx context.Context, api, topology checkup.Check) []Section {
	d.Progress("logging in to RabbitMQ")
	in := d.logIn(ctx)
	perVhost := make([]Section, len(d.vhosts))
	versions := make([]string, len(d.vhosts))
	_ = fanout.Each(d.vhosts, sideBySide, func(i int, v *vhost) error { // failures are in the checks
		d.Progress(fmt.Sprintf("trying the permissions in vhost %q", v.name))
		perVhost[i] = Section{Side: RabbitMQ, Vhosts: []string{v.name}}
		perVhost[i].Checks, versions[i] = d.examineVhost(ctx, v, in)
		return nil
	})

	broker := Section{Side: RabbitMQ, Version: cmp.Or(in.version, cmp.Or(versions...))}
	var addresses []string
	for _, node := range d.source.Nodes {
		addresses = append(addresses, node.Address)
	}
	broker.Address = strings.Join(addresses, ", ")
	broker.Checks = []checkup.Check{in.check, api, topology, d.checkRouting(), d.checkVersion(broker.Version, in.obstacle())}
	if d.source.Management != nil {
		broker.Checks = append(broker.Checks, d.checkEvents(ctx, in, api))
	}
	return append([]Section{broker}, perVhost...)
}

// logIn tries each URL by itself.
func (d *doctor) logIn(ctx context.Context) (in entry) {
	c := checkup.Check{
		ID: "rabbitmq.login", Claim: "Each of the source's URLs takes the user's credentials", Needed: true,
		Consequence: "The bridge cannot connect.",
	}
	if len(d.source.Nodes) == 0 {
		return entry{check: c.Failed(`the source has no "urls"`, `Add source { urls = ["amqp://USER:PASSWORD@HOST:5672"] } to the config.`)}
	}
	vhost := "/"
	if len(d.vhosts) > 0 {
		vhost = d.vhosts[0].name
	}
	var problems []string
	refused := false
	for _, node := range d.source.Nodes {
		conn, err := entry{nodes: []tap.Node{node}}.dial(ctx, vhost)
		switch {
		case err == nil:
			in.nodes, in.version = append(in.nodes, node), cmp.Or(in.version, conn.BrokerVersion())
			conn.Close()
		case errors.Is(err, tap.ErrVhostRefused), errors.Is(err, tap.ErrConnectionLimit):
			in.nodes = append(in.nodes, node)
		default:
			problems = append(problems, err.Error())
			refused = refused || errors.Is(err, tap.ErrRefused)
		}
	}
	if len(in.nodes) > 0 {
		c.Consequence = "The bridge has no way in there when its other URLs fail."
		c.Needed = refused || len(problems) == 0 // a node may be down for a while
	}
	switch observed := strings.Join(problems, "; "); {
	case refused && d.source.Nodes[0].Username == "guest":
		in.check = c.Failed(observed, `Give the source a username and password. The default one, "guest", can log in only from RabbitMQ's own host.`)
	case refused:
		in.check = c.Failed(observed, "Correct the username and password in the source.")
	case len(problems) > 0:
		in.check = c.Failed(observed, `Correct the source's "urls" and "tls", or start RabbitMQ there.`)
	default:
		in.check = c.Passed(fmt.Sprintf("user %q", in.nodes[0].Username))
	}
	return in
}

func (d *doctor) checkManagement(ctx context.Context) checkup.Check {
	const patience = 20 * time.Second
	c := checkup.Check{
		ID: "rabbitmq.management", Claim: "The management API answers the user", Needed: true,
		Consequence: "The bridge cannot read the topology or its journal, and does not start.",
	}
	if d.source.Management == nil {
		c.Needed, c.Consequence = false, "The bridge keeps no journal and sees no change of topology, and no queue can be cut over."
		return c.Skipped(checkup.Obstacle{Why: `the source has no "management"`, Fix: setManagement})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := management.New(*d.source.Management)
	defer client.Close()
	visible, err := client.VhostNames(ctx, nil)
	switch {
	case errors.Is(err, management.ErrDenied):
		return c.Failed(err.Error(), "Correct the password, or run: rabbitmqctl set_user_tags "+shell.Quote(d.source.Management.Username)+" management")
	case err != nil:
		return c.Failed(err.Error(), `Correct the source's "management", enable the plugin rabbitmq_management, and give the user permissions on the vhost.`)
	default:
		return c.Passed(fmt.Sprintf("%s shows user %q %s", d.source.Management.URL, d.source.Management.Username, term.Count(len(visible), "vhost")))
	}
}
