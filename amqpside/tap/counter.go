package tap

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// DeclareCounter creates a queue that keeps nothing and refuses nothing, so that RabbitMQ's
// statistics count what is routed to it. It ends with the connection.
func (c *Conn) DeclareCounter(ctx context.Context, queue string) error {
	// Naming a dead-letter queue keeps a policy from passing the copies to applications.
	return c.declare(ctx, queue, true, amqp.Table{
		"x-queue-type": "classic", "x-max-length": 0, "x-overflow": "drop-head",
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue + ".nowhere",
	})
}
