package management

import (
	"context"
	"errors"
	"slices"
)

// Shovels names those of a vhost. They show to a user with the policymaker tag or,
// through the shovel management plugin, with the monitoring tag. Otherwise the error is ErrDenied.
func (c *Client) Shovels(ctx context.Context, vhost string) ([]string, error) {
	type item struct{ Name, Vhost, Component string }
	var names []string
	seen := false
	for _, list := range []string{path("parameters") + "?columns=name,vhost,component", path("shovels")} {
		items, err := get[[]item](ctx, c, list)
		if errors.Is(err, ErrDenied) || errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		seen = true
		for _, it := range items {
			// A shovel of the broker's config file has no vhost, and may use any.
			if (it.Component == "" || it.Component == "shovel") && (it.Vhost == "" || it.Vhost == vhost) {
				names = append(names, it.Name)
			}
		}
	}
	if !seen {
		return nil, ErrDenied
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
