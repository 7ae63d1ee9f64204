package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// gauge measures the queues of one vhost.
type gauge struct {
	name string
	conn *tap.Conn
	// These are nil without the management API.
	api   *management.Client
	vhost *journal.Vhost
	// listed holds every queue, as of the last call of list.
	listed map[string]management.QueueLoad
	sight  management.Sight
}

func openGauge(ctx context.Context, source config.Source, vhost, purpose string) (*gauge, error) {
	conn, err := tap.Dial(ctx, source.Tap(vhost, purpose))
	if err != nil {
		return nil, err
	}
	g := &gauge{name: vhost, conn: conn}
	if source.Management == nil {
		return g, nil
	}
	g.api = management.New(*source.Management)
	g.vhost = journal.NewVhost(g.api, vhost, 0)
	if g.sight, err = g.api.Sight(ctx); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (g *gauge) close() {
	g.conn.Close()
	g.vhost.Close()
}

func (g *gauge) list(ctx context.Context) (err error) {
	if g.api != nil {
		g.listed, err = g.api.QueueLoads(ctx, g.name)
	}
	return err
}

// fromList is a queue as it was last listed.
func (g *gauge) fromList(queue string) Load {
	listed, exists := g.listed[queue]
	return Load{Exists: &exists, Messages: listed.Messages, Consumers: listed.Consumers}
}

// measure asks the queue itself, which tells of all but what its consumers hold.
// It returns nil for a queue that does not exist.
func (g *gauge) measure(ctx context.Context, queue string) (*Tap, error) {
	depth, err := g.conn.Inspect(ctx, queue)
	if errors.Is(err, tap.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	found := &Tap{Depth: depth.Ready, Consumers: depth.Consumers, Held: new(0)}
	if depth.Consumers > 0 {
		found.Held = g.listed[queue].Unacknowledged
	}
	if found.Held != nil {
		found.Depth += *found.Held
	}
	return found, nil
}

// ask is measure for an application's queue. If RabbitMQ will not say, the list has to do.
func (g *gauge) ask(ctx context.Context, queue string) (Load, error) {
	found, err := g.measure(ctx, queue)
	switch closed := errors.Is(err, tap.ErrLocked) || errors.Is(err, tap.ErrRefused); {
	case closed && g.api == nil:
		return Load{}, nil
	case closed:
		return g.fromList(queue), nil
	case err != nil || found == nil:
		return Load{Exists: new(false)}, err
	}
	load := Load{Exists: new(true), Consumers: &found.Consumers}
	if found.Held != nil {
		load.Messages = &found.Depth
	}
	return load, nil
}

// notices returns why the vhost's bridges say that they are held up.
func (g *gauge) notices() []string { return g.posted(bridge.NoticePrefix) }

// posted returns the notices of the queues whose names start so.
func (g *gauge) posted(prefix string) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(g.listed)) {
		queue := g.listed[name]
		text, isNotice := queue.Arguments[tap.NoticeArgument].(string)
		// A cluster keeps the queue, without counts, while the node of its connection is down.
		if isNotice && strings.HasPrefix(name, prefix) && queue.Messages != nil {
			texts = append(texts, text)
		}
	}
	return texts
}
