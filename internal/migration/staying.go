package migration

import (
	"context"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// Staying names the queues that the config moves, but that a cutover takes no further
// than draining. Moved, their messages would wait in twins that never pass them on.
type Staying struct {
	// Delaying are delay queues, for which that is the end.
	Delaying []string
	// Unconsumed may be delay queues too. They move once their twins have consumers.
	Unconsumed []string
}

// Count is the number of queues that stay.
func (s Staying) Count() int { return len(s.Delaying) + len(s.Unconsumed) }

func (s Staying) has(queue string) bool {
	return slices.Contains(s.Delaying, queue) || slices.Contains(s.Unconsumed, queue)
}

// staying takes a consumer on the twin as the proof that a queue does more than delay.
func (s surveyor) staying(ctx context.Context, it *itinerary, modes map[string]mapper.Mode) (staying Staying, err error) {
	if !slices.Contains(slices.Collect(maps.Values(modes)), mapper.Moved) {
		return staying, nil
	}
	delayQueues, bound := it.now.DelayQueues(), journal.BindingsByQueue(it.wanted.Live)
	for _, queue := range it.now.MayBeWaitQueues() {
		stage, known := it.now.Stage(queue)
		// One that is done with RabbitMQ is not brought back because its consumers are away.
		hasMoved := (stage == journal.Moved || stage == journal.Adopted) && len(bound[queue]) == 0
		if !known || modes[queue] != mapper.Moved || hasMoved {
			continue
		}
		consumers, err := s.admin.Consumers(ctx, it.now.VPN, it.now.Queue(queue).Endpoint)
		switch {
		case err != nil:
			return Staying{}, err
		case consumers > 0:
		case slices.Contains(delayQueues, queue):
			staying.Delaying = append(staying.Delaying, queue)
		default:
			staying.Unconsumed = append(staying.Unconsumed, queue)
		}
	}
	return staying, nil
}
