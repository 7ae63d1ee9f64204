package management

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Connection is a client's connection.
type Connection struct {
	Name       string // the two ends
	User       string
	Properties struct {
		Name string `json:"connection_name"`
	} `json:"client_properties"`
}

// Connections lists a vhost's connections, as of the broker's last statistics. It needs
// the monitoring tag, without which RabbitMQ would silently show the user's own alone.
func (c *Client) Connections(ctx context.Context, vhost string) ([]Connection, error) {
	monitors, err := c.monitors(ctx)
	if err != nil {
		return nil, err
	}
	if !monitors {
		return nil, fmt.Errorf("user %q needs the monitoring tag to see who is connected", c.options.Username)
	}
	return get[[]Connection](ctx, c, path("vhosts", vhost, "connections"))
}

func (c *Client) monitors(ctx context.Context) (bool, error) {
	me, err := get[struct{ Tags json.RawMessage }](ctx, c, path("whoami"))
	var tags []string
	if json.Unmarshal(me.Tags, &tags) != nil { // older releases give one string
		tags = strings.Split(strings.Trim(string(me.Tags), `"`), ",")
	}
	return slices.Contains(tags, "monitoring") || slices.Contains(tags, "administrator"), err
}

// Sight is what the API can show to the user.
type Sight struct {
	// Monitors is set if that includes every vhost, and other users' connections.
	Monitors bool
	// Statistics is set unless the broker has them disabled.
	Statistics bool
}

// Sight tells which of the API's silences mean nothing.
func (c *Client) Sight(ctx context.Context) (Sight, error) {
	type overview struct {
		Disabled bool `json:"disable_stats"`
	}
	broker, err := get[overview](ctx, c, path("overview")+"?columns=disable_stats")
	if err != nil {
		return Sight{}, err
	}
	monitors, err := c.monitors(ctx)
	return Sight{Monitors: monitors, Statistics: !broker.Disabled}, err
}

// Peer is a connection that one of the broker's two lists has.
type Peer struct {
	Address     string // the two ends
	Vhost, User string
	// Tracked is set if the broker's own record has it. That is up to date, but now and
	// then keeps a short-lived connection for good.
	Tracked bool
	// Described is set if the statistics have it, which are some seconds old. Only they tell the rest.
	Described     bool
	Name, Product string
	Version       string // of the Product
}

// Library is the client's product with its version, as far as it tells them.
func (p Peer) Library() string {
	if p.Product == "" || p.Version == "" {
		return p.Product
	}
	return p.Product + " " + p.Version
}

// Peers lists the connections of every vhost that the user's Sight allows, sorted.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	type item struct {
		Name, Vhost, User string
		Properties        json.RawMessage `json:"client_properties"`
	}
	described, err := get[[]item](ctx, c, path("connections")+"?columns=name,vhost,user,client_properties.connection_name,client_properties.product,client_properties.version")
	if err != nil {
		return nil, err
	}
	tracked, err := get[[]item](ctx, c, path("connections")+"?disable_stats=true")
	if err != nil {
		return nil, err
	}
	// A port may be used again at once, by another user or for another vhost.
	type identity struct{ address, vhost, user string }
	peers := map[identity]Peer{}
	for _, it := range described {
		var properties struct {
			Name             string `json:"connection_name"`
			Product, Version string
		}
		_ = json.Unmarshal(it.Properties, &properties) // a client may give them any type, or none
		peers[identity{it.Name, it.Vhost, it.User}] = Peer{
			Address: it.Name, Vhost: it.Vhost, User: it.User, Described: true,
			Name: properties.Name, Product: properties.Product, Version: properties.Version,
		}
	}
	for _, it := range tracked {
		id := identity{it.Name, it.Vhost, it.User}
		p := peers[id]
		p.Address, p.Vhost, p.User, p.Tracked = it.Name, it.Vhost, it.User, true
		peers[id] = p
	}
	return slices.SortedFunc(maps.Values(peers), func(a, b Peer) int { return strings.Compare(a.Address, b.Address) }), nil
}

// ConsumingUsers names the user of each of a queue's consumers, as of the broker's last statistics.
func (c *Client) ConsumingUsers(ctx context.Context, vhost, queue string) ([]string, error) {
	type item struct {
		Consumers []struct {
			Channel json.RawMessage `json:"channel_details"`
		} `json:"consumer_details"`
	}
	found, err := get[item](ctx, c, path("queues", vhost, queue))
	var users []string
	for _, consumer := range found.Consumers {
		var channel struct{ User string }
		// It is an empty list until the statistics have the channel too.
		if json.Unmarshal(consumer.Channel, &channel) == nil && channel.User != "" {
			users = append(users, channel.User)
		}
	}
	return users, err
}
