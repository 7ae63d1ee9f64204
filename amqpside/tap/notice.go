package tap

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// NoticeArgument holds the text of a notice.
const NoticeArgument = "topicbridge-notice"

// PostNotice creates an empty queue whose arguments show the text to whoever lists
// the vhost's queues. It ends with the connection, so it cannot outlive its writer.
func (c *Conn) PostNotice(ctx context.Context, queue, text string) error {
	return c.declare(ctx, queue, true, amqp.Table{"x-queue-type": "classic", NoticeArgument: text})
}
