package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

const parkedQueue = "topicbridge.parked"

var returnRule = fmt.Sprintf("exchange %q { return = true }\n", exchange)

func modeRule(mode string) string {
	return fmt.Sprintf("queue %q { mode = %q }\n", queueName(0), mode)
}

// path sets up a way other than the tap by which the bridge moves a backlog.
type path func(l *lab, ctx context.Context, backlog load) (*contender, error)

// againstForward races the paths against the way forward, from the tap to the sandbox.
func againstForward(paths ...path) measurer {
	return func(l *lab, ctx context.Context) ([]row, error) {
		backlog := l.scaledLoad(load{messages: 30_000, size: kib})
		entrants := []entrant{l.bridge(backlog, oneQueue, l.newSandboxSink)}
		for _, setUp := range paths {
			entrants = append(entrants, func(ctx context.Context) (*contender, error) { return setUp(l, ctx, backlog) })
		}
		results, err := l.race(ctx, entrants...)
		if err != nil {
			return nil, err
		}
		forward := results[0].rates
		var rows []row
		for _, r := range results[1:] {
			rows = append(rows, pathsTable.row(r.name, r.rates.format(), forward.format(), percent(r.rates.over(forward))))
		}
		return rows, nil
	}
}

// deployLive deploys a bridge with management, for one fed queue and an idle one.
func (l *lab) deployLive(ctx context.Context, rules string) (*deployment, sandboxSink, error) {
	target, err := l.startSandbox(ctx, 1)
	if err != nil {
		return nil, target, err
	}
	source, err := l.newSource(ctx, 1)
	if err != nil {
		return nil, target, err
	}
	// A bridge does not start in a vhost whose only queue is skipped.
	if err := source.declareIdleQueue(); err != nil {
		return nil, target, err
	}
	d, err := l.deployOn(ctx, l.binary, source, topology{fedQueues: 1, live: true, rules: rules}, target)
	return d, target, err
}

// returnToSkipped is the way forward in reverse: each message is read once and written once.
func (l *lab) returnToSkipped(ctx context.Context, backlog load) (*contender, error) {
	c, _, err := l.returnPath(ctx, backlog, "skip")
	if err != nil {
		return nil, err
	}
	c.name = "Return path, to a queue with no twin"
	return c, nil
}

// returnToMirrored also sends each message through the tap, where the bridge must know its own.
func (l *lab) returnToMirrored(ctx context.Context, backlog load) (*contender, error) {
	c, twin, err := l.returnPath(ctx, backlog, "mirror")
	if err != nil {
		return nil, err
	}
	c.name = "Return path, to a mirrored queue"
	c.tidy = twin.clear
	return c, nil
}

func (l *lab) returnPath(ctx context.Context, backlog load, mode string) (*contender, sandboxSink, error) {
	d, target, err := l.deployLive(ctx, returnRule+modeRule(mode))
	if err != nil {
		return nil, target, err
	}
	produce, err := l.topicProducer(ctx, target, backlog)
	return &contender{
		messages: backlog.messages, copies: 1, sink: legacySink{d.source},
		preload: produce, start: l.service(l.binary, d.args("run")...),
	}, target, err
}

func (l *lab) drain(ctx context.Context, backlog load) (*contender, error) {
	d, twin, err := l.deployLive(ctx, modeRule("drain"))
	if err != nil {
		return nil, err
	}
	return &contender{
		name: "`drain`", messages: backlog.messages, copies: 1, sink: twin,
		preload: d.source.preloader(backlog), start: l.service(l.binary, d.args("run")...),
	}, nil
}

func (l *lab) rollback(ctx context.Context, backlog load) (*contender, error) {
	d, twin, err := l.deployLive(ctx, modeRule("mirror"))
	if err != nil {
		return nil, err
	}
	cutover := l.command(l.binary, d.args("cutover", "--yes")...)
	preload := func(ctx context.Context) error {
		if err := d.configure(modeRule("drain")); err != nil {
			return err
		}
		toDrain, err := cutover(ctx)
		if err != nil {
			return err
		}
		if err := toDrain.stop(); err != nil {
			return err
		}
		if err := fillTwin(ctx, d, twin, backlog); err != nil {
			return err
		}
		return d.configure(modeRule("mirror"))
	}
	return &contender{
		name: "Rollback", messages: backlog.messages, copies: 1, sink: legacySink{d.source},
		preload: preload, start: cutover,
	}, nil
}

// fillTwin has the bridge do it, so that the messages have all that a rollback must restore.
func fillTwin(ctx context.Context, d *deployment, twin counter, backlog load) error {
	bridge, err := d.startBridge(ctx)
	if err != nil {
		return err
	}
	if err := d.source.preload(ctx, backlog); err != nil {
		return err
	}
	return errors.Join(awaitArrivals(ctx, twin, backlog.messages), bridge.Stop())
}

func (l *lab) replay(ctx context.Context, backlog load) (*contender, error) {
	d, twin, err := l.deployLive(ctx, modeRule("mirror"))
	if err != nil {
		return nil, err
	}
	return &contender{
		name: "`parked replay`", messages: backlog.messages, copies: 1, sink: twin,
		preload: func(ctx context.Context) error { return park(ctx, d.source, backlog) },
		start:   l.command(l.binary, d.args("parked", "replay")...),
	}, nil
}

// park writes the envelopes itself, which is quicker than having the target refuse each message.
func park(ctx context.Context, source *vhost, backlog load) error {
	content := newBody(backlog.size)
	envelope := tap.Envelope{
		Message: amqpside.Message{Exchange: exchange, Properties: amqpside.Properties{DeliveryMode: amqpside.Persistent}},
		Reason:  "the benchmark parked it", Routed: true, Owed: []string{queueName(0)}, ParkedAt: time.Now(),
	}
	return pipeline(backlog.messages, func(i int) (confirmation, error) {
		envelope.Message.RoutingKey = publishedKey(i)
		envelope.Message.Body = content.numbered(i)
		sealed := envelope.Seal(parkedQueue)
		return source.publish(ctx, sealed.Exchange, sealed.RoutingKey, amqp.Publishing{
			Headers: amqp.Table(sealed.Headers), Type: sealed.Type, DeliveryMode: sealed.DeliveryMode,
			Timestamp: sealed.Timestamp, Body: sealed.Body,
		})
	})
}
