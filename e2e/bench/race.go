package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	prefetch = 1000

	pollInterval = 10 * time.Millisecond
	stallTimeout = 30 * time.Second
	// settleTime lets the last acknowledgements reach the source, and any duplicate the sink.
	settleTime = 200 * time.Millisecond
)

// counter is where a contender's messages end up.
type counter interface {
	// arrived counts the messages in all the queues.
	arrived(context.Context) (int, error)
	clear(context.Context) error
}

// contender is one way to drain a backlog, ready to be run any number of times.
type contender struct {
	name    string
	source  *vhost
	backlog load
	sink    counter
	copies  int // arrivals for each source message
	// unconsumed is how many queues of the source get the backlog and keep it.
	unconsumed int
	start      func(context.Context) (stop func() error, err error)
}

// entrant sets up a contender. A nil one stays out of the race, and has no rates.
type entrant func(context.Context) (*contender, error)

// race returns each entrant's rates. They take turns, so that a slow spell of the machine hits all.
func (l *lab) race(ctx context.Context, entrants ...entrant) ([]series, error) {
	contenders := make([]*contender, len(entrants))
	for i, enter := range entrants {
		if enter == nil {
			continue
		}
		c, err := enter(ctx)
		if err != nil {
			return nil, err
		}
		contenders[i] = c
	}
	rates := make([]series, len(contenders))
	for range l.runs {
		for i, c := range contenders {
			if c == nil {
				continue
			}
			rate, err := c.drain(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			rates[i] = append(rates[i], rate)
		}
	}
	return rates, nil
}

// drain preloads the backlog and returns how many source messages a second reached the sink.
func (c *contender) drain(ctx context.Context) (float64, error) {
	if err := c.source.preload(ctx, c.backlog); err != nil {
		return 0, fmt.Errorf("preload: %w", err)
	}
	stop, err := c.start(ctx)
	if err != nil {
		return 0, err
	}
	want := c.backlog.messages * c.copies
	rate, err := arrivalRate(ctx, c.sink, want)
	if err := errors.Join(err, sleep(ctx, settleTime), stop()); err != nil {
		return 0, err
	}
	got, err := c.sink.arrived(ctx)
	if err != nil {
		return 0, err
	}
	if got != want {
		return 0, fmt.Errorf("the sink has %d messages, not %d", got, want)
	}
	if err := c.source.purge(c.unconsumed); err != nil {
		return 0, fmt.Errorf("purge: %w", err)
	}
	return rate / float64(c.copies), c.sink.clear(ctx)
}

// arrivalRate waits for all the messages. It times those between the first readings past a tenth
// and past nine tenths of them, which leaves out start-up.
func arrivalRate(ctx context.Context, sink counter, want int) (float64, error) {
	type reading struct {
		count int
		at    time.Time
	}
	var early, late reading
	for latest := (reading{at: time.Now()}); latest.count < want; {
		if err := sleep(ctx, pollInterval); err != nil {
			return 0, err
		}
		count, err := sink.arrived(ctx)
		if err != nil {
			return 0, err
		}
		if count > latest.count {
			latest = reading{count, time.Now()}
		} else if time.Since(latest.at) > stallTimeout {
			return 0, fmt.Errorf("arrivals stopped at %d of %d", count, want)
		}
		switch {
		case early.count == 0 && 10*count >= want:
			early = latest
		case late.count == 0 && 10*count >= 9*want && count > early.count:
			late = latest
		}
	}
	if late.count == 0 {
		return 0, errors.New("the backlog was gone too soon to be timed: raise -scale")
	}
	return float64(late.count-early.count) / late.at.Sub(early.at).Seconds(), nil
}
