package migration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// A twin that is another's dead message queue gets originals that the bridge never sees.
// So it must not be one while it is mirrored, or while a cutover may yet discard what it holds.

// sendDeadLettersTo makes the queues' twins the dead message queues of the twins that dead-letter
// to them. It must follow the storing of their stage: until then, a second cutover would empty them again.
func (x *executor) sendDeadLettersTo(ctx context.Context, p *journal.Plan, queues []string) error {
	senders := target.DeadLetteringTo(p.VhostPlan, twinsOf(p, queues))
	if len(senders) == 0 {
		return nil
	}
	return x.change(ctx, p, target.Part{Endpoints: senders}, func(c target.Change) bool {
		return c.KeepsRejected() && slices.Contains(senders, c.Endpoint()) && p.Permits(c)
	})
}

// sendersFirst orders queues so that nothing expires into a twin that has been emptied already.
// No twin both gets dead letters from one twin and passes its own to another.
func sendersFirst(p *journal.Plan, queues []string) []string {
	senders := target.DeadLetteringTo(p.VhostPlan, twinsOf(p, queues))
	var first, last []string
	for _, queue := range queues {
		if slices.Contains(senders, p.Queue(queue).Endpoint) {
			first = append(first, queue)
		} else {
			last = append(last, queue)
		}
	}
	return append(first, last...)
}

// checkOnlyCopies refuses to discard a mirror that gets another endpoint's dead messages, or was cut
// over before. An earlier release or a lost journal may have set that up, so it goes by the target.
func (s surveyor) checkOnlyCopies(ctx context.Context, it *itinerary) error {
	discarded := twinsOf(it.now, it.queuesThat(discard))
	if len(discarded) == 0 {
		return nil
	}
	loads, err := s.admin.Loads(ctx, it.now.VPN)
	if err != nil {
		return err
	}
	var problems []error
	for _, twin := range slices.Sorted(maps.Keys(discarded)) {
		load := loads[twin]
		if it.now.StageOfTwin(twin) == journal.Mirrored && load.Depth > 0 && target.IsForOriginals(it.now.VhostPlan, load.DeadMessageQueue) {
			problems = append(problems, target.NoMirrorError(it.now.VhostPlan, twin))
		}
	}
	for _, sender := range slices.Sorted(maps.Keys(loads)) {
		if dead := loads[sender].DeadMessageQueue; discarded[dead] && it.now.StageOfTwin(sender).HoldsOriginals() {
			problems = append(problems, fmt.Errorf("twin %q is the dead message queue of %q, so more than copies would be discarded: "+
				"give that another, with `topicbridge apply` or by hand, and take any dead messages that you need out of the twin", dead, sender))
		}
	}
	return errors.Join(problems...)
}
