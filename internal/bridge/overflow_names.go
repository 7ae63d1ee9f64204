package bridge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// OverflowRecord exists once the vhost has had an overflow queue. Without the management API, it saves asking for each.
const OverflowRecord = amqpside.ReservedPrefix + "overflow"

// Overflow is the queue that holds a twin's waiting copies, and exists until the twin has caught up.
// Its text is the legacy queue's name, shortened if need be.
type Overflow string

// OverflowOf returns that of a legacy queue.
func OverflowOf(queue string) Overflow {
	const longestName, kept = 255, 200
	if len(tap.OverflowPrefix)+len(queue) <= longestName {
		return Overflow(queue)
	}
	digest := sha256.Sum256([]byte(queue))
	return Overflow(fmt.Sprintf("%s.%x", strings.ToValidUTF8(queue[:kept], ""), digest[:8]))
}

// Queue is its name on RabbitMQ.
func (o Overflow) Queue() string { return tap.OverflowPrefix + string(o) }

func (o Overflow) definition(queues tap.Queues) amqpside.Queue { return queues.Overflow(string(o)) }

// FindOverflows lists those that exist. Without the management API it can find only those of the plan's queues.
func FindOverflows(ctx context.Context, conn *tap.Conn, api *journal.Vhost, p *journal.Plan) ([]Overflow, error) {
	if api != nil {
		if found, err := listOverflows(ctx, api); err == nil {
			return found, nil
		}
	}
	calls := context.WithoutCancel(ctx)
	if ever, err := conn.HasRecord(calls, OverflowRecord); err != nil || !ever {
		return nil, err
	}
	var found []Overflow
	for _, queue := range slices.Sorted(maps.Keys(p.Stages)) {
		_, err := conn.Inspect(calls, OverflowOf(queue).Queue())
		if err == nil {
			found = append(found, OverflowOf(queue))
		} else if !errors.Is(err, tap.ErrNotFound) {
			return nil, err
		}
	}
	return found, nil
}

func listOverflows(ctx context.Context, api *journal.Vhost) (found []Overflow, err error) {
	names, err := api.QueueNames(ctx, tap.OverflowPrefix)
	for _, name := range names {
		found = append(found, Overflow(strings.TrimPrefix(name, tap.OverflowPrefix)))
	}
	return found, err
}
