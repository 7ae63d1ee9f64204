package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	stallTimeout = 30 * time.Second
)

// counter is where a contender's messages end up.
type counter interface {
	// arrived counts the messages in all the queues.
	arrived(context.Context) (int, error)
	clear(context.Context) error
}

// watchArrivals waits for all the messages, and tells grown each time that there are more.
func watchArrivals(ctx context.Context, sink counter, want int, grown func(count int)) error {
	latest, latestAt := 0, time.Now()
	for latest < want {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
		count, err := sink.arrived(ctx)
		if err != nil {
			return err
		}
		if count > latest {
			latest, latestAt = count, time.Now()
			grown(count)
		} else if time.Since(latestAt) > stallTimeout {
			return fmt.Errorf("arrivals stopped at %d of %d", count, want)
		}
	}
	return nil
}

func awaitArrivals(ctx context.Context, sink counter, want int) error {
	return watchArrivals(ctx, sink, want, func(int) {})
}

type reading struct {
	count int
	at    time.Time
	cpu   *cpuTimes
}

// timeArrivals waits for all the messages. It returns the first readings past a tenth and past
// nine tenths of them, which leave out start-up.
func timeArrivals(ctx context.Context, sink counter, want int, readCPU cpuMeter) (early, late reading, err error) {
	err = watchArrivals(ctx, sink, want, func(count int) {
		switch {
		case early.count == 0 && 10*count >= want:
			early = reading{count: count, at: time.Now(), cpu: readCPU()}
		case late.count == 0 && 10*count >= 9*want:
			late = reading{count: count, at: time.Now(), cpu: readCPU()}
		}
	})
	if err == nil && late.count == 0 {
		err = errors.New("the backlog was gone too soon to be timed: raise -scale")
	}
	return early, late, err
}
