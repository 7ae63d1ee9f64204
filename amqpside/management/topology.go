package management

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/fanout"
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

// broker is what a reading needs that is not of one vhost.
type broker struct {
	version string
	visible []vhost
}

func (c *Client) readBroker(ctx context.Context) (broker, error) {
	visible, err := c.visibleVhosts(ctx)
	if err != nil {
		return broker{}, err
	}
	overview, err := get[export](ctx, c, path("overview")+"?columns=rabbitmq_version")
	return broker{version: overview.Version, visible: visible}, err
}

// Topology reads the named vhosts, or all that the user can see if none is named.
func (c *Client) Topology(ctx context.Context, vhosts []string) (*amqpside.Topology, error) {
	b, err := c.readBroker(ctx)
	if err != nil {
		return nil, err
	}
	e := &export{Version: b.version}
	if e.Vhosts, err = c.choose(b.visible, vhosts); err != nil {
		return nil, err
	}
	parts := make([]export, len(e.Vhosts))
	err = fanout.Each(e.Vhosts, sideBySide, func(i int, v vhost) error {
		part := &parts[i]
		return c.readVhost(ctx, part, v.Name, append(part.routingSections(v.Name), part.userSections(v.Name)...))
	})
	if err != nil {
		return nil, err
	}
	if err := c.readParameters(ctx, e); err != nil {
		return nil, err
	}
	for i := range parts {
		e.add(&parts[i])
	}
	return c.decode(e)
}

// Routing reads a vhost's exchanges, queues, bindings and policies, always anew. The broker's
// version and the vhost's default queue type may be those of a call that began up to maxAge ago.
func (c *Client) Routing(ctx context.Context, name string, maxAge time.Duration) (*amqpside.Vhost, error) {
	b, err := c.broker.Get(ctx, maxAge, func(b broker) bool { return hasVhost(b.visible, name) }, c.readBroker)
	if err != nil {
		return nil, err
	}
	e := &export{Version: b.version}
	if e.Vhosts, err = c.choose(b.visible, []string{name}); err != nil {
		return nil, err
	}
	if err := c.readVhost(ctx, e, name, e.routingSections(name)); err != nil {
		return nil, err
	}
	topology, err := c.decode(e)
	if err != nil {
		return nil, err
	}
	return &topology.Vhosts[0], nil
}

func (c *Client) decode(e *export) (*amqpside.Topology, error) {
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
	// Some are there only for their shovels.
	topology.Vhosts = slices.DeleteFunc(topology.Vhosts, func(v amqpside.Vhost) bool { return !hasVhost(e.Vhosts, v.Name) })
	return topology, nil
}

// section is one of the API's lists.
type section struct {
	into     *[]json.RawMessage
	path     string
	columns  string // set for the lists that page
	optional string // what it is called if the user may not read it
}

// routingSections has the bindings first, so that the two ends of a new one are in the later lists.
func (e *export) routingSections(vhost string) []section {
	return []section{
		{into: &e.Bindings, path: path("bindings", vhost)},
		{into: &e.Exchanges, path: path("exchanges", vhost), columns: "name,vhost,type,durable,auto_delete,internal,arguments"},
		{into: &e.Queues, path: path("queues", vhost), columns: "name,vhost,type,durable,auto_delete,exclusive,arguments"},
		{into: &e.Policies, path: path("policies", vhost)},
		{into: &e.OperatorPolicies, path: path("operator-policies", vhost), optional: "operator policies"},
	}
}

func (e *export) userSections(vhost string) []section {
	return []section{
		{into: &e.Permissions, path: path("vhosts", vhost, "permissions"), optional: "users and permissions"},
		{into: &e.TopicPermissions, path: path("vhosts", vhost, "topic-permissions"), optional: "users and permissions"},
	}
}

func (c *Client) readVhost(ctx context.Context, e *export, name string, sections []section) error {
	for _, s := range sections {
		err := c.readSection(ctx, e, s)
		if errors.Is(err, ErrDenied) {
			return fmt.Errorf("user %q has no permissions on vhost %q: grant some, or list the vhosts to read (%w)", c.options.Username, name, err)
		}
		if errors.Is(err, ErrNotFound) && strings.Contains(name, "/") {
			return fmt.Errorf("the management API lists vhost %q, but does not find it by name. Unless it has just been deleted, "+
				"a proxy refuses the %%2F in its path (%w)", name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) readSection(ctx context.Context, e *export, s section) (err error) {
	if s.columns != "" {
		*s.into, err = list[json.RawMessage](ctx, c, s.path, "disable_stats=true&columns="+s.columns)
	} else {
		*s.into, err = get[[]json.RawMessage](ctx, c, s.path)
	}
	if s.optional != "" && errors.Is(err, ErrDenied) {
		e.noteUnread(s.optional)
		return nil
	}
	return err
}

// readParameters filters their list, which spans all vhosts and repeats the operator policies.
// It keeps every vhost's shovels, since one may send to another vhost's queue.
func (c *Client) readParameters(ctx context.Context, e *export) error {
	const columns = "vhost,component,name,value.src-uri,value.src-queue,value.src-exchange,value.src-exchange-key,value.src-address," +
		"value.dest-uri,value.dest-queue,value.dest-exchange,value.dest-exchange-key,value.dest-address,value.src-delete-after," +
		"value.upstream,value.uri,value.exchange,value.queue,value.max-hops"
	err := c.readSection(ctx, e, section{into: &e.Parameters, path: path("parameters") + "?columns=" + columns, optional: "shovels and federation"})
	e.Parameters = slices.DeleteFunc(e.Parameters, func(item json.RawMessage) bool {
		var p struct{ Vhost, Component string }
		return json.Unmarshal(item, &p) != nil || !hasVhost(e.Vhosts, p.Vhost) && p.Component != "shovel" || p.Component == "operator_policy"
	})
	return err
}

func (e *export) noteUnread(kind string) {
	if !slices.Contains(e.unread, kind) {
		e.unread = append(e.unread, kind)
	}
}

// add takes in what was read of one vhost.
func (e *export) add(part *export) {
	e.Bindings = append(e.Bindings, part.Bindings...)
	e.Exchanges = append(e.Exchanges, part.Exchanges...)
	e.Queues = append(e.Queues, part.Queues...)
	e.Policies = append(e.Policies, part.Policies...)
	e.OperatorPolicies = append(e.OperatorPolicies, part.OperatorPolicies...)
	e.Permissions = append(e.Permissions, part.Permissions...)
	e.TopicPermissions = append(e.TopicPermissions, part.TopicPermissions...)
	for _, kind := range part.unread {
		e.noteUnread(kind)
	}
}
