package bridge

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// maxInherited bounds the digests that are kept, to some 20 MiB. The messages beyond arrive twice.
const maxInherited = 500_000

// inherited is about what moved queues' legacy queues held when a session began.
// Nobody watched the tap's bindings while that came, so such a message counts as a
// duplicate only if the tap is seen to bring the same. It is safe for concurrent use.
type inherited struct {
	// open is set while any queue has such messages left.
	open atomic.Bool
	seed maphash.Seed
	// flush is the plan whose flush marker is behind all that the tap held.
	flush int64

	mu   sync.Mutex
	left map[string]int // by queue
	sent map[inheritedMessage]int
}

type inheritedMessage struct {
	queue  string
	digest uint64
}

// findInherited counts the messages, and asks for a flush of the tap if there are any.
func findInherited(ctx context.Context, conn *tap.Conn, legacy *presence, j *journal.Journal) (*inherited, error) {
	in := &inherited{seed: maphash.MakeSeed(), left: map[string]int{}, sent: map[inheritedMessage]int{}}
	if len(j.Versions()) == 0 {
		return in, nil
	}
	began := time.Now()
	for queue := range j.Versions().Newest().Covered {
		if depth, _ := legacy.inspectSince(ctx, conn, queue, began); depth.Ready > 0 {
			in.left[queue] = depth.Ready
		}
	}
	if len(in.left) == 0 {
		return in, nil
	}
	versions, err := j.Update(ctx, journal.Over(conn), func(next *journal.Version, _ journal.Versions) { next.Reflush() })
	if err != nil {
		return nil, err
	}
	in.flush = versions.Newest().Since
	in.open.Store(true)
	return in, nil
}

// holdsBack reports whether the queue's drain must wait for the tap to catch up.
func (in *inherited) holdsBack(queue string, newest *journal.Version) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.left[queue] > 0 && newest.Flushed < in.flush
}

func (in *inherited) key(queue string, m *amqpside.Message) inheritedMessage {
	type identity struct {
		exchange, key, id string
		body              uint64
	}
	return inheritedMessage{queue, maphash.Comparable(in.seed, identity{m.Exchange, m.RoutingKey, m.MessageID, maphash.Bytes(in.seed, m.Body)})}
}

// noteSent is told of each message that the tap has brought, with the twins that have it or are owed it.
func (in *inherited) noteSent(m *amqpside.Message, queues func() []string) {
	if !in.open.Load() {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, queue := range queues() {
		if in.left[queue] > 0 && len(in.sent) < maxInherited {
			in.sent[in.key(queue, m)]++
		}
	}
}

// take is called for each delivery of a legacy queue, in order.
func (in *inherited) take(queue string, m *amqpside.Message) (isInherited, sent bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.left[queue] == 0 {
		return false, false
	}
	key := in.key(queue, m)
	sent = in.sent[key] > 0
	if sent {
		in.sent[key]--
	}
	in.left[queue]--
	if in.left[queue] == 0 {
		delete(in.left, queue)
	}
	if len(in.left) == 0 {
		in.sent = nil
		in.open.Store(false)
	}
	return true, sent
}
