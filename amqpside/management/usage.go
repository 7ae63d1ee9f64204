package management

import (
	"context"
	"encoding/json"

	"github.com/topicbridge/topicbridge/amqpside"
)

// QueueUsage is who consumes from a queue and how busy it is, as of the broker's last
// statistics. A count is nil where the API gives none.
type QueueUsage struct {
	// Queue has only what decides when it is deleted.
	amqpside.Queue
	Messages, Consumers *int
	// Published and Delivered stay zero on a broker whose Counting is Off.
	Published, Delivered Flow
	// ConsumedBy has the Address and User of each consumer that the API shows to the user.
	ConsumedBy []Peer
}

// Flow counts messages since the queue's declaration or the node's start.
type Flow struct {
	Total     int64
	PerSecond float64
}

type queueFlows struct {
	Published   int64                  `json:"publish"`
	Delivered   int64                  `json:"deliver_get"`
	PublishRate struct{ Rate float64 } `json:"publish_details"`
	DeliverRate struct{ Rate float64 } `json:"deliver_get_details"`
}

func (f *queueFlows) UnmarshalJSON(text []byte) error {
	type plain queueFlows
	return unmarshalColumns(text, (*plain)(f))
}

// Usage reads all the queues of a vhost, by name, in two requests. Without statistics
// it takes one, and tells only their depths.
func (c *Client) Usage(ctx context.Context, vhost string, sight Sight) (map[string]*QueueUsage, error) {
	type item struct {
		Name                string
		Exclusive           bool
		AutoDelete          bool `json:"auto_delete"`
		Arguments           amqpside.Table
		Messages, Consumers count
		Flows               queueFlows `json:"message_stats"`
	}
	query := "?columns=name,exclusive,auto_delete,arguments,messages"
	if sight.Statistics {
		query += ",consumers,message_stats.publish,message_stats.publish_details.rate,message_stats.deliver_get,message_stats.deliver_get_details.rate"
	} else {
		query += "&disable_stats=true&enable_queue_totals=true"
	}
	items, err := get[[]item](ctx, c, path("queues", vhost)+query)
	if err != nil {
		return nil, err
	}
	queues := make(map[string]*QueueUsage, len(items))
	for _, q := range items {
		name := amqpside.DecodeText(q.Name)
		queues[name] = &QueueUsage{
			Queue:    amqpside.Queue{Name: name, Exclusive: q.Exclusive, AutoDelete: q.AutoDelete, Arguments: q.Arguments},
			Messages: q.Messages.value, Consumers: q.Consumers.value,
			Published: Flow{q.Flows.Published, q.Flows.PublishRate.Rate}, Delivered: Flow{q.Flows.Delivered, q.Flows.DeliverRate.Rate},
		}
	}
	if !sight.Statistics {
		return queues, nil
	}
	return queues, c.addConsumers(ctx, vhost, queues)
}

func (c *Client) addConsumers(ctx context.Context, vhost string, queues map[string]*QueueUsage) error {
	type item struct {
		Queue   struct{ Name string }
		Channel json.RawMessage `json:"channel_details"`
	}
	consumers, err := get[[]item](ctx, c, path("consumers", vhost)+"?columns=queue.name,channel_details.connection_name,channel_details.user")
	for _, consumer := range consumers {
		var channel struct {
			Connection string `json:"connection_name"`
			User       string
		}
		_ = json.Unmarshal(consumer.Channel, &channel) // it is an empty list until the statistics have the channel too
		if q := queues[amqpside.DecodeText(consumer.Queue.Name)]; q != nil {
			q.ConsumedBy = append(q.ConsumedBy, Peer{Address: channel.Connection, Vhost: vhost, User: channel.User})
		}
	}
	return err
}
