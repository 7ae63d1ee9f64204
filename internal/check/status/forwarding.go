package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// Forwarding is the state of the replies that servers on RabbitMQ send to callers on the target.
type Forwarding struct {
	// Messages includes those that a bridge holds, if the management API tells.
	Messages  int `json:"messages"`
	Consumers int `json:"consumers"`
	// Queues counts the forwarding queues, and is null without the management API.
	Queues *int `json:"forwarding_queues"`
}

func (v *Vhost) readForwarding(ctx context.Context, s *journal.Standing, g *gauge) error {
	v.Forwarding = nil
	if _, listed := g.listed[tap.Replies]; !listed && !s.Plan.Replies {
		return nil
	}
	found, err := g.measure(ctx, tap.Replies)
	if found == nil {
		return err
	}
	v.Forwarding = &Forwarding{Messages: found.Depth, Consumers: found.Consumers}
	if g.api == nil {
		return nil
	}
	queues := 0
	for name := range g.listed {
		if strings.HasPrefix(name, amqpside.ForwardingPrefix) {
			queues++
		}
	}
	v.Forwarding.Queues = &queues
	return nil
}

func (f *Forwarding) isStuck() bool { return f != nil && f.Messages > 0 && f.Consumers == 0 }

func (f *Forwarding) describe() string {
	text := fmt.Sprintf("%d waiting for callers on the target", f.Messages)
	if f.Queues != nil {
		text += ", " + term.Count(*f.Queues, "forwarding queue")
	}
	return text
}
