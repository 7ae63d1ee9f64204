package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/fanout"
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

func (d *doctor) checkEvents(ctx context.Context, in entry, api checkup.Check) checkup.Check {
	const vhost = "/"
	c := checkup.Check{
		ID: "rabbitmq.events", Claim: "The user may follow the event exchange",
		Consequence: fmt.Sprintf("A new binding is seen only at the next poll, up to %s later, and its twin misses what comes until then.", d.source.Poll()),
	}
	if in.obstacle().Blocks() {
		return c.Skipped(in.obstacle())
	}
	conn, err := in.dial(ctx, vhost)
	if errors.Is(err, tap.ErrVhostRefused) {
		return c.Failed(`the user cannot open the vhost "/", where the exchange is`,
			fmt.Sprintf(`This shows the user every vhost's events: rabbitmqctl set_permissions -p / %s '^topicbridge\.events\.' '^topicbridge\.events\.' '^(topicbridge\.events\..*|amq\.rabbitmq\.event)$'`,
				shellQuote(in.nodes[0].Username)))
	}
	if err != nil {
		return c.Skipped(checkup.Obstacle{Why: err.Error(), Fix: runAgain})
	}
	defer conn.Close()
	needed := bridge.EventPermissions()
	c = judge(c, needed, ask(ctx, conn, needed), grantee{in.nodes[0].Username, vhost})
	if c.Outcome != checkup.Pass {
		return c
	}
	if api.Outcome != checkup.Pass {
		return c.Skipped(noManagement)
	}

	client := management.New(*d.source.Management)
	defer client.Close()
	switch _, err := client.ExchangeArguments(ctx, vhost, bridge.EventExchange); {
	case errors.Is(err, management.ErrNotFound):
		return c.Failed("there is no exchange "+bridge.EventExchange, "Run: rabbitmq-plugins enable rabbitmq_event_exchange")
	case err != nil:
		return c.Skipped(checkup.Obstacle{Why: err.Error(), Fix: runAgain})
	default:
		return c
	}
}

const runAgain = "Mend that, and run doctor again."

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
