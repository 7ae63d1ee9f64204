package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// alarmShare of a limit raises the alarm. A full quorum queue also refuses until it is below that.
const alarmShare = 0.8

// Fill is how much waits in a queue, against its limit. Bytes are measured only if they are limited.
type Fill struct {
	Messages, Bytes int64
	Limit           tap.Limit
}

// MeasureFill asks RabbitMQ only about what is limited. api may be nil.
func MeasureFill(ctx context.Context, conn *tap.Conn, api *journal.Vhost, queue string, limit tap.Limit) (fill Fill, err error) {
	fill.Limit = limit
	if limit.Messages > 0 {
		depth, err := conn.Inspect(context.WithoutCancel(ctx), queue)
		if err != nil {
			return fill, err
		}
		fill.Messages = int64(depth.Ready)
	}
	if limit.Bytes > 0 && api != nil {
		fill.Bytes, err = api.ReadyBytes(ctx, queue)
	}
	return fill, err
}

// Near reports whether the queue is close to its limit, or at it.
func (f Fill) Near() bool { return f.reaches(alarmShare) }

func (f Fill) reaches(share float64) bool {
	reaches := func(used, limit int64) bool { return limit > 0 && float64(used) >= share*float64(limit) }
	return reaches(f.Messages, f.Limit.Messages) || reaches(f.Bytes, f.Limit.Bytes)
}

func (f Fill) String() string {
	var parts []string
	if f.Limit.Messages > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d messages", f.Messages, f.Limit.Messages))
	}
	if f.Limit.Bytes > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d bytes", f.Bytes, f.Limit.Bytes))
	}
	return strings.Join(parts, ", ")
}
