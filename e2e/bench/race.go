package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	prefetch = 1000

	// settleTime lets the last acknowledgements reach the source, and any duplicate the sink.
	settleTime = 200 * time.Millisecond
)

type step func(context.Context) error

// running is a contender at work.
type running struct {
	pid  int // 0 if it has no process of its own
	stop func() error
}

type starter func(context.Context) (running, error)

// contender is one way to move a backlog, ready to be run any number of times.
type contender struct {
	name     string
	messages int
	copies   int // arrivals for each message
	sink     counter
	preload  step
	start    starter
	// tidy, if there is one, removes what a run leaves outside the sink.
	tidy step
}

// entrant sets up a contender. A nil one stays out of the race, and has an empty result.
type entrant func(context.Context) (*contender, error)

// result has one measurement for each of a contender's runs.
type result struct {
	name              string
	rates             series // messages a second
	ownCPU, rabbitCPU series // microseconds a message
}

// race returns each entrant's result. They take turns, so that a slow spell of the machine hits all.
func (l *lab) race(ctx context.Context, entrants ...entrant) ([]result, error) {
	contenders := make([]*contender, len(entrants))
	results := make([]result, len(entrants))
	for i, enter := range entrants {
		if enter == nil {
			continue
		}
		c, err := enter(ctx)
		if err != nil {
			return nil, err
		}
		contenders[i] = c
		results[i].name = c.name
	}
	for range l.runs {
		for i, c := range contenders {
			if c == nil {
				continue
			}
			if err := l.runOnce(ctx, c, &results[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return results, nil
}

// runOnce preloads the backlog, has the contender move it, and adds to its result.
func (l *lab) runOnce(ctx context.Context, c *contender, r *result) error {
	if err := c.preload(ctx); err != nil {
		return fmt.Errorf("preload: %w", err)
	}
	run, err := c.start(ctx)
	if err != nil {
		return err
	}
	early, late, err := timeArrivals(ctx, c.sink, c.messages*c.copies, l.cpuMeter(run.pid))
	if err := errors.Join(err, sleep(ctx, settleTime), run.stop()); err != nil {
		return err
	}
	r.add(early, late, c.copies)
	return c.checkAndClear(ctx)
}

func (r *result) add(early, late reading, copies int) {
	messages := float64(late.count-early.count) / float64(copies)
	r.rates = append(r.rates, messages/late.at.Sub(early.at).Seconds())
	if early.cpu == nil || late.cpu == nil {
		return
	}
	own := late.cpu.own - early.cpu.own
	rabbitMQ := late.cpu.rabbitMQ - early.cpu.rabbitMQ
	r.ownCPU = append(r.ownCPU, float64(own.Microseconds())/messages)
	r.rabbitCPU = append(r.rabbitCPU, float64(rabbitMQ.Microseconds())/messages)
}

func (c *contender) checkAndClear(ctx context.Context) error {
	got, err := c.sink.arrived(ctx)
	if err != nil {
		return err
	}
	if want := c.messages * c.copies; got != want {
		return fmt.Errorf("the sink has %d messages, not %d", got, want)
	}
	if err := c.sink.clear(ctx); err != nil {
		return err
	}
	if c.tidy == nil {
		return nil
	}
	return c.tidy(ctx)
}
