package management

import "context"

// Tracing tells, by vhost, whether the firehose is on. A vhost is left out if
// the API does not say.
func (c *Client) Tracing(ctx context.Context) (map[string]bool, error) {
	items, err := get[[]vhost](ctx, c, path("vhosts")+"?columns=name,tracing")
	tracing := map[string]bool{}
	for _, v := range items {
		if v.Tracing != nil {
			tracing[v.Name] = *v.Tracing
		}
	}
	return tracing, err
}
