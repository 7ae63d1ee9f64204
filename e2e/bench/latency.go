package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	amqp10 "github.com/Azure/go-amqp"
	"golang.org/x/sync/errgroup"
)

const publishInterval = time.Millisecond

// nextBody waits for a consumer's next message, and acknowledges it.
type nextBody func(context.Context) ([]byte, error)

func (l *lab) addedLatency(ctx context.Context) (row, error) {
	source, err := l.newSource(ctx, 1)
	if err != nil {
		return row{}, err
	}
	target, err := l.startSandbox(ctx, 1)
	if err != nil {
		return row{}, err
	}
	args, err := l.installBridge(ctx, l.binary, source, topology{fedQueues: 1}, target)
	if err != nil {
		return row{}, err
	}
	if _, err := l.startBridge(ctx, l.binary, args); err != nil {
		return row{}, err
	}
	direct, err := directConsumer(source)
	if err != nil {
		return row{}, err
	}
	bridged, err := l.twinConsumer(ctx, target)
	if err != nil {
		return row{}, err
	}

	var p50, p99 series
	for range l.runs {
		delays, err := addedDelays(ctx, source, direct, bridged, l.scaled(3000))
		if err != nil {
			return row{}, err
		}
		p50, p99 = append(p50, delays.median()), append(p99, delays.quantile(0.99))
	}
	return row{
		title:  "Added latency at 1,000 msg/s",
		bridge: "p50 " + p50.format(2, "ms") + ", p99 " + p99.format(2, "ms"),
		goal:   verdict("p99 under 5 ms", p99.median() < 5),
	}, nil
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
	body, start := make([]byte, kib), time.Now()
	for i := range messages {
		if err := sleep(ctx, time.Until(start.Add(time.Duration(i)*publishInterval))); err != nil {
			return err
		}
		binary.BigEndian.PutUint64(body, uint64(i))
		if _, err := source.publish(i, body); err != nil {
			return err
		}
	}
	return nil
}

func recordArrivals(ctx context.Context, next nextBody, arrivals []time.Time) error {
	for i := range arrivals {
		body, err := next(ctx)
		if err != nil {
			return err
		}
		arrivals[i] = time.Now()
		if len(body) != kib || binary.BigEndian.Uint64(body) != uint64(i) {
			return fmt.Errorf("another message came in place of number %d", i)
		}
	}
	return nil
}

func directConsumer(source *vhost) (nextBody, error) {
	_, deliveries, err := source.consume(queueName(0))
	return func(ctx context.Context) ([]byte, error) {
		select {
		case delivery, open := <-deliveries:
			if !open {
				return nil, errors.New("the direct consumer was closed")
			}
			return delivery.Body, delivery.Ack(false)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, err
}

func (l *lab) twinConsumer(ctx context.Context, target sandboxSink) (nextBody, error) {
	conn, err := amqp10.Dial(ctx, target.amqpURL(), nil)
	if err != nil {
		return nil, err
	}
	l.onClose(func() { _ = conn.Close() })
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}
	receiver, err := session.NewReceiver(ctx, "queue://"+queueName(0), &amqp10.ReceiverOptions{Credit: prefetch})
	return func(ctx context.Context) ([]byte, error) {
		message, err := receiver.Receive(ctx, nil)
		if err != nil {
			return nil, err
		}
		return message.GetData(), receiver.AcceptMessage(ctx, message)
	}, err
}
