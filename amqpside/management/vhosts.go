package management

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ScratchPrefix starts the names of the vhosts that a live check makes for itself.
const ScratchPrefix = "topicbridge-verify-"

type vhost struct {
	Name             string `json:"name"`
	DefaultQueueType string `json:"default_queue_type"`
	Tracing          *bool  `json:"tracing"`
}

// UnmarshalJSON leaves nameless a vhost that is being deleted, of which 3.13 has no columns to give.
func (v *vhost) UnmarshalJSON(text []byte) error {
	type plain vhost
	return unmarshalColumns(text, (*plain)(v))
}

// VhostNames lists the vhosts that Topology would read.
func (c *Client) VhostNames(ctx context.Context, wanted []string) ([]string, error) {
	visible, err := c.visibleVhosts(ctx)
	if err != nil {
		return nil, err
	}
	vhosts, err := c.choose(visible, wanted)
	var names []string
	for _, v := range vhosts {
		names = append(names, v.Name)
	}
	return names, err
}

func (c *Client) visibleVhosts(ctx context.Context) ([]vhost, error) {
	visible, err := get[[]vhost](ctx, c, path("vhosts")+"?columns=name,default_queue_type")
	if errors.Is(err, ErrDenied) {
		return nil, fmt.Errorf("the management API at %s refused user %q: check the password, and that the user has the management tag (%w)", c.options.URL, c.options.Username, ErrDenied)
	}
	if errors.Is(err, ErrNotFound) || errors.Is(err, errNotJSON) {
		return nil, fmt.Errorf("there is no management API at %s: give the address at which a browser shows the management UI, "+
			"with its path if the broker or a proxy has a prefix (%w)", c.options.URL, err)
	}
	return slices.DeleteFunc(visible, func(v vhost) bool { return v.Name == "" }), err
}

func hasVhost(vhosts []vhost, name string) bool {
	return slices.ContainsFunc(vhosts, func(v vhost) bool { return v.Name == name })
}

// choose returns the wanted vhosts, or all but the scratch ones if none is named.
func (c *Client) choose(visible []vhost, wanted []string) ([]vhost, error) {
	for _, name := range wanted {
		if !hasVhost(visible, name) {
			return nil, fmt.Errorf("vhost %q does not exist, or user %q has no permissions on it", name, c.options.Username)
		}
	}
	if len(visible) == 0 {
		return nil, fmt.Errorf("user %q has permissions on no vhost", c.options.Username)
	}
	return slices.DeleteFunc(slices.Clone(visible), func(v vhost) bool {
		return !slices.Contains(wanted, v.Name) && (len(wanted) > 0 || strings.HasPrefix(v.Name, ScratchPrefix))
	}), nil
}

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
