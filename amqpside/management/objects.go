package management

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// ExchangeNames lists the exchanges whose names start with the prefix.
func (c *Client) ExchangeNames(ctx context.Context, vhost, prefix string) ([]string, error) {
	return c.names(ctx, path("exchanges", vhost), prefix)
}

// QueueNames lists the queues whose names start with the prefix.
func (c *Client) QueueNames(ctx context.Context, vhost, prefix string) ([]string, error) {
	return c.names(ctx, path("queues", vhost), prefix)
}

func (c *Client) names(ctx context.Context, collection, prefix string) ([]string, error) {
	items, err := list[struct{ Name string }](ctx, c, collection, "disable_stats=true&columns=name&name="+url.QueryEscape(prefix))
	var names []string
	for _, item := range items {
		if strings.HasPrefix(item.Name, prefix) {
			names = append(names, item.Name)
		}
	}
	return names, err
}

// ExchangeArguments reads the arguments of an exchange.
func (c *Client) ExchangeArguments(ctx context.Context, vhost, name string) (amqpside.Table, error) {
	item, err := get[struct{ Arguments amqpside.Table }](ctx, c, path("exchanges", vhost, name)+"?columns=arguments")
	return item.Arguments, err
}

// QueueLifetime reads what decides when a queue is deleted: its flags and its arguments.
func (c *Client) QueueLifetime(ctx context.Context, vhost, name string) (amqpside.Queue, error) {
	type item struct {
		Durable, Exclusive bool
		AutoDelete         bool `json:"auto_delete"`
		Arguments          amqpside.Table
	}
	q, err := get[item](ctx, c, path("queues", vhost, name)+"?columns=durable,exclusive,auto_delete,arguments")
	return amqpside.Queue{Name: name, Durable: q.Durable, Exclusive: q.Exclusive, AutoDelete: q.AutoDelete, Arguments: q.Arguments}, err
}

// Unacknowledged counts the messages that a queue's consumers hold, as of the
// broker's last statistics, which are some seconds old.
func (c *Client) Unacknowledged(ctx context.Context, vhost, queue string) (int, error) {
	type item struct {
		Count int `json:"messages_unacknowledged"`
	}
	found, err := get[item](ctx, c, path("queues", vhost, queue))
	return found.Count, err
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

// ReadyBytes sums the bodies that wait in a queue, as of the broker's last statistics.
func (c *Client) ReadyBytes(ctx context.Context, vhost, queue string) (int64, error) {
	type item struct {
		Bytes int64 `json:"message_bytes_ready"`
	}
	found, err := get[item](ctx, c, path("queues", vhost, queue))
	return found.Bytes, err
}
