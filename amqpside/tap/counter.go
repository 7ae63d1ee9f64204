package tap

import "context"

// DeclareCounter creates a queue that keeps nothing and refuses nothing, so that RabbitMQ's
// statistics count what is routed to it. It ends with the connection.
func (c *Conn) DeclareCounter(ctx context.Context, queue string) error {
	return c.declare(ctx, queue, true, droppingArguments(0, queue+".nowhere"))
}
