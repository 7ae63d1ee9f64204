package main

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// legacyApplication is a publisher to one classic queue, and that queue's consumer.
type legacyApplication struct {
	source *vhost
	// sinks is where its messages end up: the consumer, and the twin if a bridge runs.
	sinks []counter
}

// tapTrial is one thing that a publisher might notice.
type tapTrial struct {
	title   string
	load    load
	measure func(context.Context, *vhost, load) (float64, error)
}

var tapTrials = []tapTrial{
	{"Confirm latency, transient, µs", load{messages: 500, size: kib, transient: true}, confirmLatency},
	{"Confirm latency, persistent, µs", load{messages: 500, size: kib}, confirmLatency},
	{"Saturated rate, transient, messages a second", load{messages: 20_000, size: kib, transient: true}, saturatedRate},
	{"Saturated rate, persistent, messages a second", load{messages: 20_000, size: kib}, saturatedRate},
}

func (l *lab) tapCost(ctx context.Context) ([]row, error) {
	alone, err := l.newLegacyApplication(ctx)
	if err != nil {
		return nil, err
	}
	tapped, err := l.newTappedApplication(ctx)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, trial := range tapTrials {
		trial.load = l.scaledLoad(trial.load)
		var without, with series
		for range l.runs {
			if err := alone.try(ctx, trial, &without); err != nil {
				return nil, err
			}
			if err := tapped.try(ctx, trial, &with); err != nil {
				return nil, err
			}
		}
		rows = append(rows, tapTable.row(trial.title, without.format(), with.format(), times(with.over(without))))
	}
	return rows, nil
}

func (l *lab) newLegacyApplication(ctx context.Context) (*legacyApplication, error) {
	source, err := l.newVhost(ctx)
	if err != nil {
		return nil, err
	}
	if err := source.declare(exchange, amqp.ExchangeTopic, 1, classic); err != nil {
		return nil, err
	}
	// On the publisher's connection, deliveries would hold up the confirms.
	consumer, err := l.connect(ctx, source.name)
	if err != nil {
		return nil, err
	}
	_, deliveries, err := consumer.consume(queueName(0))
	if err != nil {
		return nil, err
	}
	received := new(tally)
	go received.ackAll(deliveries, endless)
	return &legacyApplication{source: source, sinks: []counter{received}}, nil
}

func (l *lab) newTappedApplication(ctx context.Context) (*legacyApplication, error) {
	application, err := l.newLegacyApplication(ctx)
	if err != nil {
		return nil, err
	}
	twin, err := l.startSandbox(ctx, 1)
	if err != nil {
		return nil, err
	}
	d, err := l.deployOn(ctx, l.binary, application.source, topology{fedQueues: 1, live: true}, twin)
	if err != nil {
		return nil, err
	}
	application.sinks = append(application.sinks, twin)
	_, err = d.startBridge(ctx)
	return application, err
}

// try adds a measurement. It waits for the messages, so that none is left to slow the next.
func (a *legacyApplication) try(ctx context.Context, trial tapTrial, measured *series) error {
	value, err := trial.measure(ctx, a.source, trial.load)
	if err != nil {
		return err
	}
	*measured = append(*measured, value)
	for _, sink := range a.sinks {
		if err := awaitArrivals(ctx, sink, trial.load.messages); err != nil {
			return err
		}
		if err := sink.clear(ctx); err != nil {
			return err
		}
	}
	return nil
}

// confirmLatency is the median in microseconds, with one message unconfirmed at a time.
func confirmLatency(ctx context.Context, source *vhost, l load) (float64, error) {
	publish := source.publisher(ctx, l)
	var latencies series
	for i := range l.messages {
		start := time.Now()
		confirmed, err := publish(i)
		if err != nil {
			return 0, err
		}
		if err := confirmed(); err != nil {
			return 0, err
		}
		latencies = append(latencies, float64(time.Since(start).Microseconds()))
	}
	return latencies.median(), nil
}

func saturatedRate(ctx context.Context, source *vhost, l load) (float64, error) {
	start := time.Now()
	err := source.preload(ctx, l)
	return float64(l.messages) / time.Since(start).Seconds(), err
}
