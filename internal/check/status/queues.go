package status

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// gauge measures the queues of one vhost.
type gauge struct {
	vhost string
	conn  *tap.Conn
	api   *management.Client // nil if there is none
}

func openGauge(ctx context.Context, source config.Source, vhost string) (*gauge, error) {
	conn, err := tap.Dial(ctx, source.Tap(vhost, "status"))
	if err != nil {
		return nil, err
	}
	g := &gauge{vhost: vhost, conn: conn}
	if source.Management != nil {
		g.api = management.New(*source.Management)
	}
	return g, nil
}

func (g *gauge) close() {
	g.conn.Close()
	if g.api != nil {
		g.api.Close()
	}
}

// measure counts what consumers hold too, if the management API tells. It returns nil for a queue that does not exist.
func (g *gauge) measure(ctx context.Context, queue string) (*Tap, error) {
	depth, err := g.conn.Inspect(ctx, queue)
	held := 0
	if err == nil && depth.Consumers > 0 && g.api != nil {
		held, err = g.api.Unacknowledged(ctx, g.vhost, queue)
	}
	if errors.Is(err, tap.ErrNotFound) || errors.Is(err, management.ErrNotFound) {
		return nil, nil
	}
	return &Tap{Depth: depth.Ready + held, Consumers: depth.Consumers}, err
}

// readQueues follows the way of a message, so that one that moves on meanwhile is not missed.
func (v *Vhost) readQueues(ctx context.Context, s *journal.Standing) error {
	source := s.Config.Source
	g, err := openGauge(ctx, source, v.Name)
	if err != nil {
		return err
	}
	defer g.close()
	if v.Tap, err = g.measure(ctx, source.Queues().Tap); err != nil {
		return err
	}
	if err := v.readWaiting(ctx, s, g); err != nil {
		return err
	}
	parked, err := g.conn.Inspect(ctx, source.Queues().Parked)
	v.Parked = parked.Ready
	if errors.Is(err, tap.ErrNotFound) {
		return nil
	}
	return err
}

func (v *Vhost) readWaiting(ctx context.Context, s *journal.Standing, g *gauge) error {
	api := journal.OpenVhost(s.Config.Source.Management, v.Name)
	defer api.Close()
	overflows, err := bridge.FindOverflows(ctx, g.conn, api, s.Plan)
	if err != nil {
		return err
	}
	v.Waiting = []Waiting{}
	for _, overflow := range overflows {
		found, err := g.measure(ctx, overflow.Queue())
		if err != nil {
			return err
		}
		// Its being there is what counts, since the statistics lag. Competing consumers never
		// delete one, but consume from it only while copies wait.
		if found != nil && (found.Depth > 0 || found.Consumers > 0 || !s.Config.Source.Queues().Shared) {
			v.Waiting = append(v.Waiting, Waiting{Queue: string(overflow), Messages: found.Depth})
		}
	}
	return nil
}
