package management

import "context"

// QueueLimit reads how many queues a vhost may have, if that is limited.
func (c *Client) QueueLimit(ctx context.Context, vhost string) (limit int, limited bool, err error) {
	items, err := get[[]struct{ Value map[string]int }](ctx, c, path("vhost-limits", vhost))
	for _, item := range items {
		if limit, set := item.Value["max-queues"]; set && limit >= 0 {
			return limit, true, nil
		}
	}
	return 0, false, err
}
