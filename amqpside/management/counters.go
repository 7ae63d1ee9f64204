package management

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Counters are a queue's statistics, as of the broker's last sampling. They count from
// the queue's declaration or the node's start.
type Counters struct {
	// Published counts what AMQP 0-9-1 clients have routed to the queue. It leaves out dead letters.
	Published               int64
	Delivered, Acknowledged int64
	// Messages includes the Unacknowledged. Both are older than the counts above, and
	// mean nothing unless Measured is set.
	Messages, Unacknowledged int64
	Measured                 bool
	// Nodes are those that hold the queue.
	Nodes []string
}

type queueCounters struct {
	Name, Node string
	Members    []string
	// For a queue that is down, the API gives an empty string in place of a number.
	Messages       any
	Unacknowledged any          `json:"messages_unacknowledged"`
	Stats          messageStats `json:"message_stats"`
}

// messageStats are a queue's or an exchange's.
type messageStats struct {
	Publish, Ack int64
	Delivered    int64 `json:"deliver_get"`
	In           int64 `json:"publish_in"`
	Details      struct {
		Samples []struct{ Sample, Timestamp int64 }
	} `json:"publish_details"`
}

func (s *messageStats) UnmarshalJSON(text []byte) error {
	type plain messageStats
	return unmarshalColumns(text, (*plain)(s))
}

// Counters reads those of all the queues of a vhost, by name.
func (c *Client) Counters(ctx context.Context, vhost string) (map[string]Counters, error) {
	const columns = "columns=name,node,members,messages,messages_unacknowledged,message_stats.publish,message_stats.ack,message_stats.deliver_get"
	items, err := list[queueCounters](ctx, c, path("queues", vhost), columns)
	counters := make(map[string]Counters, len(items))
	for _, q := range items {
		messages, measured := q.Messages.(float64)
		unacknowledged, _ := q.Unacknowledged.(float64)
		counters[amqpside.DecodeText(q.Name)] = Counters{
			Published: q.Stats.Publish, Delivered: q.Stats.Delivered, Acknowledged: q.Stats.Ack,
			Messages: int64(messages), Unacknowledged: int64(unacknowledged), Measured: measured, Nodes: append(q.Members, q.Node),
		}
	}
	return counters, err
}

// Published reads that one of a queue's Counters.
func (c *Client) Published(ctx context.Context, vhost, queue string) (int64, error) {
	q, err := get[queueCounters](ctx, c, path("queues", vhost, queue)+"?columns=name,message_stats.publish")
	return q.Stats.Publish, err
}

// PublishedByName counts what has been published to a vhost's default exchange.
func (c *Client) PublishedByName(ctx context.Context, vhost string) (int64, error) {
	type item struct {
		Stats messageStats `json:"message_stats"`
	}
	exchange, err := get[item](ctx, c, path("exchanges", vhost, "amq.default")+"?columns=name,message_stats.publish_in")
	return exchange.Stats.In, err
}

// Sample is what a counter stood at, by the broker's clock.
type Sample struct {
	At    time.Time
	Count int64
}

// PublishedHistory gives each queue's Published for every second of the recent past, newest
// first. A counter that is reset loses its history.
func (c *Client) PublishedHistory(ctx context.Context, vhost string, age time.Duration) (map[string][]Sample, error) {
	type item struct {
		Name  string
		Stats messageStats `json:"message_stats"`
	}
	query := fmt.Sprintf("columns=name,message_stats.publish_details.samples&msg_rates_incr=1&msg_rates_age=%.0f", math.Ceil(age.Seconds()))
	items, err := list[item](ctx, c, path("queues", vhost), query)
	history := map[string][]Sample{}
	for _, q := range items {
		name := amqpside.DecodeText(q.Name)
		for _, s := range q.Stats.Details.Samples {
			history[name] = append(history[name], Sample{At: time.UnixMilli(s.Timestamp), Count: s.Sample})
		}
	}
	return history, err
}

// Counting is how a broker counts.
type Counting struct {
	// Off is set if it keeps no Counters.
	Off bool
	// Nodes each count for their own clients. It is zero for a user without the monitoring tag.
	Nodes            int
	Cluster, Version string
}

// Counting reads how the broker counts.
func (c *Client) Counting(ctx context.Context) (Counting, error) {
	type overview struct {
		Disabled bool   `json:"disable_stats"`
		Rates    string `json:"rates_mode"`
		Cluster  string `json:"cluster_name"`
		Version  string `json:"rabbitmq_version"`
	}
	o, err := get[overview](ctx, c, path("overview")+"?columns=disable_stats,rates_mode,cluster_name,rabbitmq_version")
	if err != nil {
		return Counting{}, err
	}
	nodes, err := get[[]struct{ Name string }](ctx, c, path("nodes")+"?columns=name")
	if errors.Is(err, ErrDenied) {
		err = nil
	}
	return Counting{Off: o.Disabled || o.Rates == "none", Nodes: len(nodes), Cluster: o.Cluster, Version: o.Version}, err
}
