package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// window is how many messages may be in flight to or from a broker.
const window = 256

// scratchVhost is the copy of a vhost on RabbitMQ.
type scratchVhost struct {
	plan *mapper.VhostPlan
	conn *tap.Conn
}

func newScratchVhost(ctx context.Context, source config.Source, p *mapper.VhostPlan, undo *cleanup) (*scratchVhost, error) {
	if err := createVhost(ctx, source, p.Source, undo); err != nil {
		return nil, err
	}
	conn, err := tap.Dial(ctx, source.Tap(p.Name, "verify"))
	if err != nil {
		return nil, err
	}
	undo.addClose(conn)
	v := &scratchVhost{p, conn}
	return v, v.declare(ctx)
}

func createVhost(ctx context.Context, source config.Source, v *amqpside.Vhost, undo *cleanup) error {
	client := management.New(*source.Management)
	undo.addClose(client)
	// A request that was cancelled could still take effect, after the cleanup.
	err := client.CreateVhost(context.WithoutCancel(ctx), v.Name, "scratch copy made by topicbridge verify --live")
	if errors.Is(err, management.ErrDenied) {
		return fmt.Errorf("a live check makes a scratch vhost, so the management user %q must be an administrator: %w", source.Management.Username, err)
	}
	created := err == nil
	undo.add(func(ctx context.Context) error {
		if err := client.DeleteVhost(ctx, v.Name); err != nil && created {
			return fmt.Errorf("the scratch vhost %s is left on RabbitMQ: %w", v.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, node := range source.Nodes {
		if node.Username == "" {
			continue // a certificate names the user
		}
		if err := client.GrantAll(ctx, v.Name, node.Username); err != nil {
			return err
		}
	}
	for _, policy := range v.Policies {
		if err := client.SetPolicy(ctx, v.Name, policy); err != nil {
			return err
		}
	}
	return nil
}

// declare uses AMQP, since void arguments cannot be imported over HTTP. Skipped
// queues are declared too: their bindings keep messages from alternate exchanges.
func (v *scratchVhost) declare(ctx context.Context) error {
	for _, x := range v.plan.Source.Exchanges {
		if strings.HasPrefix(x.Name, "amq.") {
			continue // every vhost has them
		}
		if err := v.conn.DeclareExchange(ctx, withoutPlugins(x)); err != nil {
			return err
		}
	}
	for _, q := range v.plan.Queues {
		if err := v.conn.DeclareExclusive(ctx, q.Endpoint); err != nil {
			return err
		}
	}
	for _, b := range v.plan.Source.Bindings {
		if err := v.bind(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// withoutPlugins turns a delayed exchange into its underlying type, and any other
// plugin's into a dead end.
func withoutPlugins(x amqpside.Exchange) amqpside.Exchange {
	plain := amqpside.Exchange{Name: x.Name, Type: x.RoutesAs(), Durable: true, Internal: x.Internal}
	if !x.Modelled() {
		plain.Type = amqpside.Fanout
	} else if alternate, set := x.Arguments[alternateExchange]; set {
		plain.Arguments = amqpside.Table{alternateExchange: alternate}
	}
	return plain
}

// bind names a queue as its twin is named, since a server-named one cannot be declared.
func (v *scratchVhost) bind(ctx context.Context, b amqpside.Binding) error {
	source, _ := v.plan.Source.Exchange(b.Source)
	if !source.Modelled() || source.IsBrokers() {
		return nil
	}
	b, err := keys.Bindable(v.plan.Source, b, v.conn.BrokerVersion())
	switch q := v.plan.Queue(b.Destination); {
	case err != nil:
		return fmt.Errorf("the topology cannot be copied: %w", err)
	case b.ToExchange:
		return v.conn.BindExchange(ctx, b)
	case q == nil:
		return nil // one of the tap's own, which the bridge makes
	default:
		return v.conn.Bind(ctx, q.Endpoint, b)
	}
}

// take empties a queue. Every probe was confirmed, so its depth is final.
func (v *scratchVhost) take(ctx context.Context, q *mapper.QueuePlan) (messages []*amqpside.Message, err error) {
	depth, err := v.conn.Inspect(ctx, q.Endpoint)
	if err != nil || depth.Ready == 0 {
		return nil, err
	}
	consumer, err := v.conn.Consume(ctx, q.Endpoint, window)
	if err != nil {
		return nil, err
	}
	for len(messages) < depth.Ready {
		select {
		case d, open := <-consumer.Deliveries():
			if !open {
				return nil, consumer.Err()
			}
			messages = append(messages, &d.Message)
			if len(messages)%(window/2) == 0 {
				err = consumer.AckThrough(ctx, d.Tag)
			}
		case <-time.After(patience):
			err = errors.New("RabbitMQ stopped delivering")
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
	}
	return messages, consumer.Close(ctx)
}
