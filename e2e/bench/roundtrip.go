package main

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// The queues of the servers. The bridge drains one, and mirrors the other.
const servedOnTarget, servedOnRabbitMQ = 0, 1

var roundTripTopology = topology{
	fedQueues: 2, live: true,
	rules: fmt.Sprintf("replies = true\nqueue %q { mode = \"drain\" }\n", queueName(servedOnTarget)),
}

// call sends a request with that correlation id, and returns the id of the next reply.
type call func(ctx context.Context, id string) (string, error)

// trip is one way for a request and its reply to go.
type trip struct {
	name     string
	call     call
	p50, p99 series
}

func (l *lab) roundTrips(ctx context.Context) ([]row, error) {
	trips, err := l.prepareTrips(ctx)
	if err != nil {
		return nil, err
	}
	// The first run is a warm-up, in which the bridge declares its queues and starts to drain.
	for run := range 1 + l.runs {
		for _, t := range trips {
			times, err := t.time(ctx, l.scaled(500))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
			if run > 0 {
				t.p50, t.p99 = append(t.p50, times.median()), append(t.p99, times.quantile(0.99))
			}
		}
	}
	alone := trips[0]
	rows := []row{roundTripTable.row(alone.name, alone.p50.format(), alone.p99.format(), "")}
	for _, t := range trips[1:] {
		rows = append(rows, roundTripTable.row(t.name, t.p50.format(), t.p99.format(), t.p50.less(alone.p50).format()))
	}
	return rows, nil
}

// prepareTrips starts the bridge and the servers. The first trip is on a vhost that has no bridge.
func (l *lab) prepareTrips(ctx context.Context) ([]*trip, error) {
	plain, err := l.newSource(ctx, roundTripTopology.fedQueues)
	if err != nil {
		return nil, err
	}
	target, err := l.startSandbox(ctx, roundTripTopology.fedQueues)
	if err != nil {
		return nil, err
	}
	d, err := l.deploy(ctx, l.binary, roundTripTopology, target)
	if err != nil {
		return nil, err
	}
	if _, err := d.startBridge(ctx); err != nil {
		return nil, err
	}
	for _, v := range []*vhost{plain, d.source} {
		if err := l.serveOnRabbitMQ(ctx, v, queueName(servedOnRabbitMQ)); err != nil {
			return nil, err
		}
	}
	if err := l.serveOnTarget(ctx, target, queueName(servedOnTarget)); err != nil {
		return nil, err
	}

	alone, toTarget, toRabbitMQ := &trip{name: "RabbitMQ alone"}, &trip{name: "Caller on RabbitMQ, server on the target"}, &trip{name: "Caller on the target, server on RabbitMQ"}
	if alone.call, err = rabbitMQCaller(plain, queueName(servedOnRabbitMQ)); err != nil {
		return nil, err
	}
	if toTarget.call, err = rabbitMQCaller(d.source, queueName(servedOnTarget)); err != nil {
		return nil, err
	}
	if toRabbitMQ.call, err = l.targetCaller(ctx, target, queueName(servedOnRabbitMQ)); err != nil {
		return nil, err
	}
	return []*trip{alone, toTarget, toRabbitMQ}, nil
}

// time makes one call after another, and returns how many milliseconds each took.
func (t *trip) time(ctx context.Context, calls int) (series, error) {
	times := make(series, calls)
	for i := range times {
		id, start := strconv.Itoa(i), time.Now()
		answered, err := t.call(ctx, id)
		if err != nil {
			return nil, err
		}
		if answered != id {
			return nil, fmt.Errorf("request %s got the reply to %q", id, answered)
		}
		times[i] = 1000 * time.Since(start).Seconds()
	}
	return times, nil
}
