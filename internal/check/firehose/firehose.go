// Package firehose reads RabbitMQ's trace of all that is published to a vhost.
package firehose

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// At the end, queued traces are read until none comes for backlogQuiet, but
// for no longer than backlogLimit.
const (
	backlogQuiet = 300 * time.Millisecond
	backlogLimit = 5 * time.Second
)

// Follow gives observe each message of the firehose until ctx ends, and then those that
// are still queued. It stops early once there are enough. It reports whether it missed any.
func Follow(ctx context.Context, firehose *tap.Firehose, enough func() bool, observe func(context.Context, *amqpside.Message) error) (missed bool, err error) {
	f := follower{firehose, enough, observe}
	end := ctx.Done()
	ctx = context.WithoutCancel(ctx) // a cancelled call would cut the connection
	if err := f.read(ctx, end, 0); err != nil {
		return false, err
	}
	if err := firehose.Shut(ctx); err != nil {
		return false, err
	}
	backlog, cancel := context.WithTimeout(ctx, backlogLimit)
	defer cancel()
	if err := f.read(ctx, backlog.Done(), backlogQuiet); err != nil {
		return false, err
	}
	dropped, queued, err := firehose.Missed(ctx)
	return dropped || queued && !enough(), err
}

type follower struct {
	firehose *tap.Firehose
	enough   func() bool
	observe  func(context.Context, *amqpside.Message) error
}

// read takes traces until end or, if quiet is set, until none comes for that long.
func (f follower) read(ctx context.Context, end <-chan struct{}, quiet time.Duration) error {
	for !f.enough() {
		var silence <-chan time.Time
		if quiet > 0 {
			silence = time.After(quiet)
		}
		select {
		case <-end:
			return nil
		case <-silence:
			return nil
		case d, open := <-f.firehose.Deliveries():
			if !open {
				return f.firehose.Err()
			}
			if err := errors.Join(f.observe(ctx, &d.Message), f.firehose.Ack(ctx, d.Tag)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Addressed returns a traced message with all the keys that RabbitMQ routed it by, those of BCC included.
func Addressed(trace tap.Trace) *amqpside.Message {
	m := trace.Visible
	if len(trace.BCC) == 0 {
		return &m
	}
	keys := make([]any, len(trace.BCC))
	for i, key := range trace.BCC {
		keys[i] = key
	}
	m.Headers = amqpside.Table{"BCC": keys}
	maps.Copy(m.Headers, trace.Visible.Headers)
	return &m
}
