package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

const publishInterval = time.Millisecond

var errConsumerClosed = errors.New("the legacy queue's consumer was closed")

// nextBody waits for a consumer's next message, and acknowledges it.
type nextBody func(context.Context) (body, error)

func (l *lab) addedLatency(ctx context.Context) ([]row, error) {
	source, err := l.newSource(ctx, 1)
	if err != nil {
		return nil, err
	}
	target, err := l.startSandbox(ctx, 1)
	if err != nil {
		return nil, err
	}
	d, err := l.deployOn(ctx, l.binary, source, oneQueue, target)
	if err != nil {
		return nil, err
	}
	if _, err := d.startBridge(ctx); err != nil {
		return nil, err
	}
	direct, err := directConsumer(source)
	if err != nil {
		return nil, err
	}
	bridged, err := l.twinConsumer(ctx, target)
	if err != nil {
		return nil, err
	}

	var p50, p99 series
	for range l.runs {
		delays, err := addedDelays(ctx, source, direct, bridged, l.scaled(3000))
		if err != nil {
			return nil, err
		}
		p50, p99 = append(p50, delays.median()), append(p99, delays.quantile(0.99))
	}
	return []row{delayTable.row("Added by the bridge at 1,000 messages a second", p50.format(), p99.format())}, nil
}

// addedDelays returns, for each message, how many milliseconds later the bridged consumer got it.
func addedDelays(ctx context.Context, source *vhost, direct, bridged nextBody, messages int) (series, error) {
	directAt, bridgedAt := make([]time.Time, messages), make([]time.Time, messages)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return recordArrivals(ctx, direct, directAt) })
	group.Go(func() error { return recordArrivals(ctx, bridged, bridgedAt) })
	group.Go(func() error { return publishPaced(ctx, source, messages) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	delays := make(series, messages)
	for i := range delays {
		delays[i] = 1000 * bridgedAt[i].Sub(directAt[i]).Seconds()
	}
	return delays, nil
}

// publishPaced keeps to a schedule, so that a pause does not lower the rate.
func publishPaced(ctx context.Context, source *vhost, messages int) error {
	publish := source.publisher(ctx, load{size: kib})
	start := time.Now()
	for i := range messages {
		if err := sleep(ctx, time.Until(start.Add(time.Duration(i)*publishInterval))); err != nil {
			return err
		}
		if _, err := publish(i); err != nil {
			return err
		}
	}
	return nil
}

func recordArrivals(ctx context.Context, next nextBody, arrivals []time.Time) error {
	for i := range arrivals {
		content, err := next(ctx)
		if err != nil {
			return err
		}
		arrivals[i] = time.Now()
		if err := content.checkNumber(i); err != nil {
			return err
		}
	}
	return nil
}

func directConsumer(source *vhost) (nextBody, error) {
	_, deliveries, err := source.consume(queueName(0))
	return func(ctx context.Context) (body, error) {
		select {
		case delivery, open := <-deliveries:
			if !open {
				return nil, errConsumerClosed
			}
			return delivery.Body, delivery.Ack(false)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, err
}
