//go:build e2e

package chaos

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const publishInterval = 20 * time.Millisecond

// traffic is a producer of numbered messages, on RabbitMQ and, with a return path, on the target.
type traffic struct {
	legacy   *legacy
	target   *target
	topics   script.Topics
	recorder *checker.Recorder

	// turn is held for each publish, and by whoever pauses the producer.
	turn      sync.Mutex
	published atomic.Int64
	failure   atomic.Pointer[error]
	stop      func()
}

func startTraffic(ctx context.Context, seed uint64, estate script.Estate, l *legacy, t *target, r *checker.Recorder) (*traffic, error) {
	tr := &traffic{legacy: l, target: t, topics: estate.Taxonomy.Topics, recorder: r}
	if estate.Return {
		if err := tr.witnessReturns(); err != nil {
			return nil, err
		}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	tr.stop = sync.OnceFunc(func() {
		close(stopping)
		<-stopped
	})
	go func() {
		defer close(stopped)
		if err := tr.produce(ctx, rand.New(rand.NewPCG(seed, 1)), estate, stopping); err != nil {
			tr.failure.Store(&err)
		}
	}()
	return tr, nil
}

// witnessReturns learns when RabbitMQ routed each message from the target, until the connection closes.
func (tr *traffic) witnessReturns() error {
	channel, err := tr.legacy.conn.Channel()
	if err != nil {
		return err
	}
	deliveries, err := channel.Consume(witnessQueue, "", true, false, false, false, nil)
	if err != nil {
		return err
	}
	go func() {
		for d := range deliveries {
			if id, ok := fromDelivery(d).id(); ok {
				tr.recorder.SeenOnRabbitMQ(id)
			}
		}
	}()
	return nil
}

func (tr *traffic) produce(ctx context.Context, random *rand.Rand, estate script.Estate, stopping <-chan struct{}) error {
	for pace := time.Tick(publishInterval); ; {
		select {
		case <-pace:
		case <-stopping:
			return nil
		}
		route := script.Published[random.IntN(len(script.Published))]
		side := checker.RabbitMQ
		if estate.Return && route.Exchange == script.Events && random.IntN(3) == 0 {
			side = checker.Target
		}
		var priority uint8
		if estate.Priorities {
			priority = uint8(random.IntN(maxPriority + 1))
		}
		err := tr.publish(ctx, side, route, func(id checker.ID) message { return message{body: numbered(id), priority: priority} })
		if err != nil {
			return err
		}
	}
}

// publish numbers a message, sends it and waits for the broker's answer.
func (tr *traffic) publish(ctx context.Context, side checker.Side, route script.Route, compose func(checker.ID) message) (err error) {
	tr.turn.Lock()
	defer tr.turn.Unlock()
	id := tr.recorder.Publishing(route, side)
	var confirmed bool
	if side == checker.Target {
		confirmed, err = tr.target.publish(tr.topics.EventTopic(route.Key), compose(id))
	} else {
		confirmed, err = tr.legacy.publish(ctx, route, compose(id))
	}
	if confirmed {
		tr.recorder.Confirmed(id)
	}
	tr.published.Add(1)
	return err
}

// paused does something while nothing is published.
func (tr *traffic) paused(do func() error) error {
	tr.turn.Lock()
	defer tr.turn.Unlock()
	return do()
}

// flow waits until so many more messages have been published.
func (tr *traffic) flow(ctx context.Context, count int64) error {
	goal := tr.published.Load() + count
	return await(ctx, "traffic", func() (bool, error) {
		if failure := tr.failure.Load(); failure != nil {
			return false, *failure
		}
		return tr.published.Load() >= goal, nil
	})
}
