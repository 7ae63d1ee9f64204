package bridge

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/relay"
)

// A refused reply is tried again after pauses that double, for half a minute in all.
const (
	firstReplyPause = 500 * time.Millisecond
	replyRetries    = 6
)

// sharedReply is a delivery from the queue that collects the replies for the target.
type sharedReply struct {
	forwarding.Reply
	genuine  bool
	tag      uint64
	received time.Time
	// screen is that of its last attempt.
	screen *forwarding.Screen
	// attempts counts those that were refused before this one.
	attempts int
	// aside is set if it is to come again, and otherwise outcome tells how it ended.
	aside   bool
	outcome ReplyOutcome
}

// refusedSince is how new a listing must be to judge the reply by.
func (r *sharedReply) refusedSince() time.Time {
	if r.attempts == replyRetries {
		return time.Now().Add(-firstReplyPause)
	}
	return r.received
}

// forwardSource is the shared queue as the source of a relay. A reply that is set aside leaves the
// relay's window unacknowledged, so RabbitMQ still has it, and comes again after a pause.
type forwardSource struct {
	consumer *tap.Consumer
	// Each channel has room for all that RabbitMQ may send.
	deliveries, again chan *sharedReply
	// room is how many more may be set aside. The rest of the prefetch is for other callers.
	room atomic.Int64
}

func openForwardSource(consumer *tap.Consumer, prefetch int) *forwardSource {
	s := &forwardSource{consumer: consumer, deliveries: make(chan *sharedReply, prefetch), again: make(chan *sharedReply, prefetch)}
	s.room.Store(int64(prefetch / 2))
	go s.takeIn()
	return s
}

func (s *forwardSource) takeIn() {
	defer close(s.deliveries)
	for {
		select {
		case r := <-s.again:
			s.deliveries <- r
		case d, open := <-s.consumer.Deliveries():
			if !open {
				return
			}
			reply, genuine := forwarding.Open(&d.Message)
			s.deliveries <- &sharedReply{Reply: reply, genuine: genuine, tag: d.Tag, received: time.Now()}
		}
	}
}

// setAside reports false if the reply has had its attempts, or if too many are aside.
func (s *forwardSource) setAside(r *sharedReply) bool {
	r.aside = r.attempts < replyRetries && s.room.Load() > 0
	if r.aside {
		s.room.Add(-1)
	}
	return r.aside
}

func (s *forwardSource) Deliveries() <-chan *sharedReply { return s.deliveries }

func (s *forwardSource) Err() error { return s.consumer.Err() }

func (s *forwardSource) Ack(ctx context.Context, oldest []*sharedReply) error {
	return relay.AckEach(ctx, oldest, s.AckOne)
}

func (s *forwardSource) AckOne(ctx context.Context, r *sharedReply) error {
	if !r.aside {
		return s.consumer.Ack(ctx, r.tag)
	}
	pause := firstReplyPause << r.attempts
	r.aside = false
	r.attempts++
	time.AfterFunc(pause, func() {
		s.room.Add(1)
		s.again <- r
	})
	return nil
}

func (s *forwardSource) close(ctx context.Context) {
	_ = s.consumer.Close(ctx) // RabbitMQ may have closed it
	for range s.deliveries {  //nolint:revive // waits for takeIn
	}
}
