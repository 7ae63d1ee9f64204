//go:build e2e

package e2e

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"
)

// producer is an application that publishes numbered messages, each confirmed, until it is ended.
type producer struct {
	w         *world
	task      *task
	confirmed atomic.Int64
}

func (w *world) produce(exchange, key string, pause time.Duration) *producer {
	p := &producer{w: w}
	out := w.rabbitClient(exchange)
	p.task = w.spawn(func(ctx context.Context) error {
		for pace := time.Tick(pause); ctx.Err() == nil; <-pace {
			if err := out.publish(key, strconv.Itoa(p.count())); err != nil {
				return err
			}
			p.confirmed.Add(1)
		}
		return nil
	}, out)
	return p
}

func (p *producer) count() int { return int(p.confirmed.Load()) }

// awaitMore returns once a few more messages have been confirmed.
func (p *producer) awaitMore() {
	p.w.t.Helper()
	goal := p.count() + 5
	eventually(p.w.t, "the producer to go on", func() bool { return p.count() >= goal })
}

// end returns every body that was confirmed.
func (p *producer) end() []string {
	p.task.halt()
	return numbers(0, p.count())
}
