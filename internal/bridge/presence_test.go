package bridge

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// loggingBroker has queues of one message each, and counts the errors that RabbitMQ would log.
type loggingBroker struct {
	queues  []string // sorted
	apiDown bool
	// deleting has one more queue go behind each reading.
	deleting bool
	logged   int
}

func (b *loggingBroker) Inspect(_ context.Context, queue string) (tap.Depth, error) {
	if slices.Contains(b.queues, queue) {
		return tap.Depth{Ready: 1}, nil
	}
	b.logged++
	return tap.Depth{}, tap.ErrNotFound
}

func (b *loggingBroker) live(context.Context) (*amqpside.Vhost, error) {
	if b.apiDown {
		return nil, errors.New("down")
	}
	live := new(amqpside.Vhost)
	for _, name := range b.queues {
		live.Queues = append(live.Queues, amqpside.Queue{Name: name})
	}
	if b.deleting && len(b.queues) > 0 {
		b.queues = b.queues[1:]
	}
	return live, nil
}

// poll is a round of the tap's writer, and some time after it.
func (b *loggingBroker) poll(p *presence) {
	if live, err := b.live(context.Background()); err == nil {
		p.noteLive(live, time.Now())
	}
	<-time.After(drainCheck)
}

func TestAQueueThatStaysGoneIsAskedAboutRarelyWithoutTheAPI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &loggingBroker{apiDown: true}
		p := newPresence(b.live, 5*time.Second)
		isSeen := func() bool {
			b.poll(p)
			_, err := p.inspect(t.Context(), b, "q")
			return err == nil
		}
		for began := time.Now(); time.Since(began) < time.Hour; {
			isSeen()
		}
		if b.logged > 125 { // two a minute
			t.Errorf("%d errors in an hour", b.logged)
		}
		b.queues = []string{"q"}
		for declared := time.Now(); !isSeen(); {
			if time.Since(declared) > longestTrust {
				t.Fatal("the queue is still taken to be gone")
			}
		}
	})
}

func TestOneErrorTellsOfAWholeBatchOfDeletions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := []string{"a", "b", "c"}
		b := &loggingBroker{queues: all}
		p := newPresence(b.live, 5*time.Second)
		b.poll(p)
		for _, queue := range all {
			_, _ = p.inspect(t.Context(), b, queue)
		}
		b.queues, b.deleting = all[1:], true
		for _, queue := range all {
			if _, err := p.inspect(t.Context(), b, queue); !errors.Is(err, tap.ErrNotFound) {
				t.Errorf("%s: %v", queue, err)
			}
		}
		if b.logged != 1 {
			t.Errorf("%d errors", b.logged)
		}
	})
}

func TestOldNewsNeverHidesWhatALegacyQueueHolds(t *testing.T) {
	for _, apiDown := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			b := new(loggingBroker)
			p := newPresence(b.live, 5*time.Second)
			b.poll(p)
			_, _ = p.inspect(t.Context(), b, "q")
			b.queues, b.apiDown = []string{"q"}, apiDown
			since := time.Now()
			p.noteEvent("q", true) // of the deletion, and late
			if depth, err := p.inspectSince(t.Context(), b, "q", since); err != nil || depth.Ready != 1 {
				t.Errorf("with the API down %v: got %v, %v", apiDown, depth, err)
			}
		})
	}
}
