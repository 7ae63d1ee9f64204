package management

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// export gathers the API's lists, whose items are shaped like those of a
// definitions file.
type export struct {
	Version          string            `json:"rabbitmq_version"`
	Vhosts           []vhost           `json:"vhosts"`
	Exchanges        []json.RawMessage `json:"exchanges"`
	Queues           []json.RawMessage `json:"queues"`
	Bindings         []json.RawMessage `json:"bindings"`
	Policies         []json.RawMessage `json:"policies"`
	OperatorPolicies []json.RawMessage `json:"operator_policies"`
	Parameters       []json.RawMessage `json:"parameters"`
	Permissions      []json.RawMessage `json:"permissions"`
	TopicPermissions []json.RawMessage `json:"topic_permissions"`
	unread           []string
}

// ScratchPrefix starts the names of the vhosts that a live check makes for itself.
const ScratchPrefix = "topicbridge-verify-"

type vhost struct {
	Name             string `json:"name"`
	DefaultQueueType string `json:"default_queue_type"`
}

// Topology reads the named vhosts, or all that the user can see if none is named.
func (c *Client) Topology(ctx context.Context, vhosts []string) (*amqpside.Topology, error) {
	var e export
	var err error
	if e.Vhosts, err = c.vhosts(ctx, vhosts); err != nil {
		return nil, err
	}
	overview, err := get[export](ctx, c, path("overview")+"?columns=rabbitmq_version")
	if err != nil {
		return nil, err
	}
	e.Version = overview.Version
	for _, v := range e.Vhosts {
		if err := c.readVhost(ctx, &e, v.Name); errors.Is(err, ErrDenied) {
			return nil, fmt.Errorf("user %q has no permissions on vhost %q: grant some, or list the vhosts to read (%w)", c.options.Username, v.Name, err)
		} else if err != nil {
			return nil, err
		}
	}

	text, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	topology, err := amqpside.ReadDefinitions(bytes.NewReader(text), "")
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		err = syntax.Err // the line is of no file that the user has
	}
	if err != nil {
		return nil, fmt.Errorf("the topology at %s: %w", c.options.URL, err)
	}
	topology.Unread = e.unread
	return topology, nil
}

// VhostNames lists the vhosts that Topology would read.
func (c *Client) VhostNames(ctx context.Context, wanted []string) ([]string, error) {
	vhosts, err := c.vhosts(ctx, wanted)
	var names []string
	for _, v := range vhosts {
		names = append(names, v.Name)
	}
	return names, err
}

func (c *Client) vhosts(ctx context.Context, wanted []string) ([]vhost, error) {
	visible, err := get[[]vhost](ctx, c, path("vhosts")+"?columns=name,default_queue_type")
	if errors.Is(err, ErrDenied) {
		return nil, fmt.Errorf("the management API at %s refused user %q: check the password, and that the user has the management tag (%w)", c.options.URL, c.options.Username, ErrDenied)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(visible, func(v vhost) bool { return v.Name == name }) {
			return nil, fmt.Errorf("vhost %q does not exist, or user %q has no permissions on it", name, c.options.Username)
		}
	}
	if len(visible) == 0 {
		return nil, fmt.Errorf("user %q has permissions on no vhost", c.options.Username)
	}
	return slices.DeleteFunc(visible, func(v vhost) bool {
		return !slices.Contains(wanted, v.Name) && (len(wanted) > 0 || strings.HasPrefix(v.Name, ScratchPrefix))
	}), nil
}

func (c *Client) readVhost(ctx context.Context, e *export, name string) error {
	// Bindings come first, so that the two ends of a new one are in the later lists.
	sections := []struct {
		into     *[]json.RawMessage
		path     string
		columns  string // set for the lists that page
		optional string // what it is called if the user may not read it
	}{
		{into: &e.Bindings, path: path("bindings", name)},
		{into: &e.Exchanges, path: path("exchanges", name), columns: "name,vhost,type,durable,auto_delete,internal,arguments"},
		{into: &e.Queues, path: path("queues", name), columns: "name,vhost,type,durable,auto_delete,exclusive,arguments"},
		{into: &e.Policies, path: path("policies", name)},
		{into: &e.OperatorPolicies, path: path("operator-policies", name), optional: "operator policies"},
		{into: &e.Parameters, path: path("parameters") + "?columns=vhost,component,name", optional: "shovels and federation"},
		{into: &e.Permissions, path: path("vhosts", name, "permissions"), optional: "users and permissions"},
		{into: &e.TopicPermissions, path: path("vhosts", name, "topic-permissions"), optional: "users and permissions"},
	}
	for _, s := range sections {
		var items []json.RawMessage
		var err error
		if s.columns != "" {
			items, err = list[json.RawMessage](ctx, c, s.path, "disable_stats=true&columns="+s.columns)
		} else {
			items, err = get[[]json.RawMessage](ctx, c, s.path)
		}
		if s.optional != "" && errors.Is(err, ErrDenied) {
			if !slices.Contains(e.unread, s.optional) {
				e.unread = append(e.unread, s.optional)
			}
		} else if err != nil {
			return err
		}
		if s.into == &e.Parameters {
			items = slices.DeleteFunc(items, func(item json.RawMessage) bool { return !isParameterOf(item, name) })
		}
		*s.into = append(*s.into, items...)
	}
	return nil
}

// isParameterOf filters the list of parameters, which spans all vhosts and
// repeats the operator policies.
func isParameterOf(item json.RawMessage, vhost string) bool {
	var p struct{ Vhost, Component string }
	return json.Unmarshal(item, &p) == nil && p.Vhost == vhost && p.Component != "operator_policy"
}

// QueueBindings lists the bindings to a queue, without the default exchange's
// and with no Destination. A queue that does not exist has none.
func (c *Client) QueueBindings(ctx context.Context, vhost, queue string) ([]amqpside.Binding, error) {
	type item struct {
		Source     string
		RoutingKey string `json:"routing_key"`
		Arguments  amqpside.Table
	}
	items, err := get[[]item](ctx, c, path("queues", vhost, queue, "bindings"))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	var bindings []amqpside.Binding
	for _, b := range items {
		if b.Source != "" {
			bindings = append(bindings, amqpside.Binding{Source: b.Source, RoutingKey: amqpside.DecodeText(b.RoutingKey), Arguments: b.Arguments})
		}
	}
	return bindings, err
}
