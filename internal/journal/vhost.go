package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/target"
)

// On RabbitMQ a record is an internal exchange. Only the management API shows its arguments.

// Vhost reads one vhost through the management API.
type Vhost struct {
	api  *management.Client
	name string
	// maxAge is how old what is not the vhost's own may be, such as the broker's version.
	maxAge time.Duration
	// neighbours holds a *Journal, by name, for each other vhost that has been read.
	neighbours sync.Map
}

// OpenVhost returns nil if no management API is configured. Only Close may be called on that.
func OpenVhost(options *management.Options, name string) *Vhost {
	if options == nil {
		return nil
	}
	return NewVhost(management.New(*options), name, 0)
}

// NewVhost is OpenVhost for vhosts that share a client, and for up to maxAge what it has read of the whole broker.
func NewVhost(api *management.Client, name string, maxAge time.Duration) *Vhost {
	return &Vhost{api: api, name: name, maxAge: maxAge}
}

// Close drops idle connections.
func (v *Vhost) Close() {
	if v != nil {
		v.api.Close()
	}
}

// Journal returns the vhost's journal, or one in memory if v is nil.
func (v *Vhost) Journal(configured Wanted) *Journal {
	if v == nil {
		return New(nil, configured)
	}
	return New(v, configured)
}

// Live reads the topology anew, less its users and parameters. It returns nil if v is.
func (v *Vhost) Live(ctx context.Context) (*amqpside.Vhost, error) {
	if v == nil {
		return nil, nil
	}
	return v.api.Routing(ctx, v.name, v.maxAge)
}

// Observe gives a config what the brokers have to say about the plan that is to follow last, which may be nil.
func (v *Vhost) Observe(ctx context.Context, w *Wanted, t target.Target, last *Plan) (err error) {
	if w.Live, err = v.Live(ctx); err != nil {
		return err
	}
	if last == nil {
		return v.checkJoining(ctx, *w, t)
	}
	w.Taken, err = v.takenNames(ctx, *w, t, last)
	return err
}

// Bindings lists a queue's bindings, with no Destination.
func (v *Vhost) Bindings(ctx context.Context, queue string) ([]amqpside.Binding, error) {
	return v.api.QueueBindings(ctx, v.name, queue)
}

// QueueNames lists the queues whose names start with the prefix.
func (v *Vhost) QueueNames(ctx context.Context, prefix string) ([]string, error) {
	return v.api.QueueNames(ctx, v.name, prefix)
}

// List implements Reader. A vhost that does not exist has no records.
func (v *Vhost) List(ctx context.Context) ([]string, error) {
	names, err := v.api.ExchangeNames(ctx, v.name, amqpside.ReservedPrefix)
	if errors.Is(err, management.ErrNotFound) {
		if vhosts, listErr := v.api.VhostNames(ctx, nil); listErr == nil && !slices.Contains(vhosts, v.name) {
			return nil, nil
		}
	}
	return names, err
}

// ReadyBytes sums the bodies that wait in a queue, as of some seconds ago.
func (v *Vhost) ReadyBytes(ctx context.Context, queue string) (int64, error) {
	return v.api.ReadyBytes(ctx, v.name, queue)
}

// Read implements Reader.
func (v *Vhost) Read(ctx context.Context, name string) (amqpside.Table, error) {
	record, err := v.api.ExchangeArguments(ctx, v.name, name)
	if errors.Is(err, management.ErrNotFound) {
		return nil, ErrNoRecord
	}
	return record, err
}
