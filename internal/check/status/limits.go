package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// Limit is a bound on one of the bridge's queues.
type Limit struct {
	Queue string `json:"queue"`
	// Unit is "messages" or "bytes".
	Unit  string `json:"unit"`
	Limit int64  `json:"limit"`
	// Used is null if it could not be seen.
	Used *int64 `json:"used"`
	Near bool   `json:"near"`
}

func (v *Vhost) readLimits(ctx context.Context, s *journal.Standing, g *gauge) error {
	v.Limits = []Limit{}
	queues := s.Config.Source.Queues()
	tapLimit, parkedLimit, err := queues.Limits(cmp.Or(s.Live, s.Plan.Source))
	if err != nil {
		return err
	}
	read := func(queue string, limit tap.Limit) error {
		fill, err := bridge.MeasureFill(ctx, g.conn, g.vhost, queue, limit)
		if err != nil && !errors.Is(err, tap.ErrNotFound) && !errors.Is(err, management.ErrNotFound) {
			return err
		}
		if limit.Messages > 0 {
			v.Limits = append(v.Limits, Limit{Queue: queue, Unit: "messages", Limit: limit.Messages, Used: &fill.Messages, Near: fill.Near()})
		}
		if limit.Bytes > 0 {
			bytes := Limit{Queue: queue, Unit: "bytes", Limit: limit.Bytes, Near: fill.Near()}
			if g.sight.Statistics {
				bytes.Used = &fill.Bytes
			}
			v.Limits = append(v.Limits, bytes)
		}
		return nil
	}
	return errors.Join(read(queues.Tap, tapLimit), read(queues.Parked, parkedLimit))
}

// limitLines also reports whether every queue is far from its limit.
func (v *Vhost) limitLines() (lines []string, roomy bool) {
	roomy = true
	for _, l := range v.Limits {
		used := "an unseen share"
		if l.Used != nil {
			used = fmt.Sprint(*l.Used)
		}
		line := fmt.Sprintf("%s: %s of %d %s", l.Queue, used, l.Limit, l.Unit)
		if l.Near {
			line, roomy = line+", and the queue is nearly full", false
		}
		lines = append(lines, line)
	}
	return lines, roomy
}
