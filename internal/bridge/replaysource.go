package bridge

import (
	"context"
	"sync"
)

// replaySource is the source of one of a replay's relays. It starts the relay at its
// first message, so that a broker which is owed nothing need not be up.
type replaySource struct {
	parked     *parkedStream
	deliveries chan Parked
	start      func()
	relaying   sync.WaitGroup
}

func newReplaySource(parked *parkedStream, runRelay func()) *replaySource {
	const readAhead = 128
	s := &replaySource{parked: parked, deliveries: make(chan Parked, readAhead)}
	s.start = sync.OnceFunc(func() { s.relaying.Go(runRelay) })
	return s
}

func (s *replaySource) add(ctx context.Context, m Parked) {
	s.start()
	select {
	case s.deliveries <- m:
	case <-ctx.Done():
	}
}

// finish waits for the relay to deal with what it was given.
func (s *replaySource) finish() {
	close(s.deliveries)
	s.relaying.Wait()
}

func (s *replaySource) Deliveries() <-chan Parked { return s.deliveries }

func (s *replaySource) Err() error { return nil }

func (s *replaySource) Ack(ctx context.Context, oldest []Parked) error {
	return s.parked.remove(ctx, oldest...)
}

func (s *replaySource) AckOne(ctx context.Context, m Parked) error { return s.parked.remove(ctx, m) }
