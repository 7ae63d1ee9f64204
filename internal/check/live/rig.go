package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

const (
	// batchSize keeps the backlog far below what the temporary tap can hold.
	batchSize = 2000
	// progressMarker is the body of the message that follows each batch.
	progressMarker = "marker"
)

// rig is a subject's copy on both brokers.
type rig struct {
	plan   *mapper.VhostPlan
	vhost  *scratchVhost
	target target.Target
	admin  target.Admin
	bridge bridge.Options
}

// observation is what the brokers did with the probes.
type observation struct {
	probes []probe.Probe
	// onTopic marks the probes that must also arrive by their topics, without the bridge.
	onTopic []bool
	queues  map[string]arrivals
}

// arrivals is what one queue and its twin got.
type arrivals struct {
	queue  []*amqpside.Message
	twin   []*topicside.Message
	counts bridge.QueueCounts
}

func newRig(ctx context.Context, s *subject, o Options, undo *cleanup) (*rig, error) {
	p, err := s.scratchPlan()
	if err != nil {
		return nil, err
	}
	o.Log.Info("checking", "vhost", s.plan.Name, "scratch", p.Name)
	source := s.config.Source.WithoutTopology()
	r := &rig{plan: p, bridge: bridge.Options{
		Estate: &estate.Estate{Config: &config.Config{Source: source}, Plan: &mapper.Plan{Vhosts: []*mapper.VhostPlan{p}}},
		Trial:  true, Stats: new(bridge.Stats), Log: slog.New(warningsOnly{o.Log.Handler()}),
	}}
	open := o.Open
	if !s.config.HasTarget() {
		var closeSandbox func() error
		if open, closeSandbox, err = o.Sandbox(p.VPN); err != nil {
			return nil, err
		}
		undo.add(func(context.Context) error { return closeSandbox() })
	}
	r.bridge.Open = func(string) target.Target { return open(s.plan.Name) }
	r.target = open(s.plan.Name)
	undo.addClose(r.target)
	if r.admin, err = r.target.Admin(); err != nil {
		return nil, err
	}
	if len(r.target.Address().Nodes) == 0 {
		return nil, errors.New(`its target has no "urls"`)
	}
	if err := provisionTwins(ctx, r.admin, p, undo); err != nil {
		return nil, err
	}
	r.vhost, err = newScratchVhost(ctx, s.config.Source, p, undo)
	return r, err
}

// warningsOnly keeps the bridge's routine lines out of the log.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}

// run sends a generated probe that breaks a promise only through the bridge, since no verdict
// covers its topic. A given one stands for real traffic, and is held to that too.
func (r *rig) run(ctx context.Context, probes []probe.Probe, generated bool) (*observation, error) {
	seen := &observation{probes: probes, onTopic: make([]bool, len(probes)), queues: map[string]arrivals{}}
	var messages []*amqpside.Message
	var sends []send
	var topics []string
	if ofMarkers := r.plan.Exchange(r.plan.Name).Topic; ofMarkers != "" {
		topics = append(topics, ofMarkers)
	}
	for i, p := range probes {
		messages = append(messages, trip{i, viaBridge}.message(p))
		x := r.plan.Exchange(p.Exchange)
		topic := x.TopicOf(p.RoutingKey, p.Headers)
		hasOneKey := p.Headers["CC"] == nil // one topic cannot stand for several
		if topic == "" {
			seen.onTopic[i] = hasOneKey && !generated && !x.KeepsPromise(p.RoutingKey)
			continue
		}
		if !topicside.Fits(topic) {
			continue
		}
		topics = append(topics, topic)
		seen.onTopic[i] = hasOneKey && (!generated || x.KeepsPromise(p.RoutingKey))
		if seen.onTopic[i] {
			sends = append(sends, send{topicside.Destination{Name: topic}, r.plan.Convert(trip{i, viaTopic}.message(p))})
		}
	}
	for _, q := range r.twins() {
		marker := endMarker(q)
		sends = append(sends, marker)
		if !marker.to.Queue {
			topics = append(topics, marker.to.Name)
		}
	}
	if err := checkBystanders(ctx, r.admin, r.plan, topics); err != nil {
		return nil, err
	}
	if err := r.carry(ctx, messages); err != nil {
		return nil, err
	}
	if err := r.sendAll(ctx, sends); err != nil {
		return nil, err
	}
	return seen, r.readBack(ctx, seen)
}

func (r *rig) twins() (twins []*mapper.QueuePlan) {
	for i, q := range r.plan.Queues {
		if hasTwin(q) && q.Name != r.plan.Name {
			twins = append(twins, &r.plan.Queues[i])
		}
	}
	return twins
}

// carry publishes to RabbitMQ, and returns once the bridge has settled it all and stopped.
func (r *rig) carry(ctx context.Context, messages []*amqpside.Message) error {
	b, err := bridge.Start(ctx, r.bridge)
	if err != nil {
		return err
	}
	defer b.Stop()
	markers, err := openTwin(ctx, r.target, r.plan.Queue(r.plan.Name))
	if err != nil {
		return err
	}
	defer markers.Close()
	publisher := r.vhost.conn.NewPublisher()
	marker := &amqpside.Message{Exchange: r.plan.Name, Body: []byte(progressMarker)}
	for batch := range slices.Chunk(messages, batchSize) {
		for _, m := range append(batch, marker) {
			if err := publisher.Publish(ctx, m); err != nil && !errors.Is(err, tap.ErrUnroutable) {
				return fmt.Errorf("publish to exchange %q with key %q: %w", m.Exchange, m.RoutingKey, err)
			}
		}
		if _, err := markers.next(ctx); err != nil {
			return fmt.Errorf("the bridge did not carry the probes: %w", err)
		}
	}
	return nil
}

func (r *rig) readBack(ctx context.Context, seen *observation) (err error) {
	counts := map[string]bridge.QueueCounts{}
	for _, vhost := range r.bridge.Stats.Snapshot() {
		for _, q := range vhost.Queues {
			counts[q.Name] = q
		}
	}
	for _, q := range r.twins() {
		a := arrivals{counts: counts[q.Name]}
		if a.queue, err = r.vhost.take(ctx, q); err != nil {
			return fmt.Errorf("read queue %q: %w", q.Name, err)
		}
		if a.twin, err = takeTwin(ctx, r.target, q); err != nil {
			return fmt.Errorf("read the twin of queue %q: %w", q.Name, err)
		}
		seen.queues[q.Name] = a
	}
	return nil
}
