package management

import (
	"context"
	"encoding/json"

	"github.com/topicbridge/topicbridge/amqpside"
)

// QueueLoad is how full and how busy a queue is. A count is nil where the API gives none.
type QueueLoad struct {
	Type      amqpside.QueueType
	Arguments amqpside.Table
	// Messages includes those that are Unacknowledged. A classic queue is asked for both,
	// and any other kind reports them every few seconds.
	Messages, Unacknowledged *int
	// Consumers is as of the broker's last statistics.
	Consumers *int
}

// count is a number that may be absent. For a queue that is down, the API gives an empty string.
type count struct{ value *int }

func (c *count) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &c.value) != nil {
		c.value = nil
	}
	return nil
}

// QueueLoads reads all the queues of a vhost, by name, in two requests.
func (c *Client) QueueLoads(ctx context.Context, vhost string) (map[string]QueueLoad, error) {
	type item struct {
		Name                string
		Type                amqpside.QueueType
		Arguments           amqpside.Table
		Messages, Consumers count
		Unacknowledged      count `json:"messages_unacknowledged"`
	}
	// These lists are not paged, since the broker would ask every queue anew for each page.
	sampled, err := get[[]item](ctx, c, path("queues", vhost)+"?columns=name,messages,consumers")
	if err != nil {
		return nil, err
	}
	statistics := map[string]item{}
	for _, q := range sampled {
		statistics[q.Name] = q
	}
	asked, err := get[[]item](ctx, c, path("queues", vhost)+"?disable_stats=true&enable_queue_totals=true&columns=name,type,arguments,messages,messages_unacknowledged")
	loads := map[string]QueueLoad{}
	for _, q := range asked {
		if q.Type == amqpside.Stream { // which has no totals
			q.Messages = statistics[q.Name].Messages
		}
		loads[q.Name] = QueueLoad{
			Type: q.Type, Arguments: q.Arguments,
			Messages: q.Messages.value, Unacknowledged: q.Unacknowledged.value, Consumers: statistics[q.Name].Consumers.value,
		}
	}
	return loads, err
}
