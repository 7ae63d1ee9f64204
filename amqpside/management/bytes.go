package management

import "context"

// ReadyBytes sums the bodies that wait in a queue, as of the broker's last statistics.
func (c *Client) ReadyBytes(ctx context.Context, vhost, queue string) (int64, error) {
	type item struct {
		Bytes int64 `json:"message_bytes_ready"`
	}
	found, err := get[item](ctx, c, path("queues", vhost, queue))
	return found.Bytes, err
}
