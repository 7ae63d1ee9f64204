package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/shell"
)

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
				shell.Quote(in.nodes[0].Username)))
	}
	if err != nil {
		return c.Skipped(checkup.ObstacleOf(err))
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
		return c.Skipped(checkup.ObstacleOf(err))
	default:
		return c
	}
}
