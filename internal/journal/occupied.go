package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// occupiedNames tells, by queue, which of the names that are for mirrors belong to
// somebody's working queue on the target. last may be nil.
func (w Wanted) occupiedNames(ctx context.Context, t target.Target, last *Plan, names []newName) map[string]string {
	names = slices.DeleteFunc(slices.Clone(names), func(n newName) bool { return !n.isForMirror(last) })
	if len(names) == 0 {
		return nil
	}
	admin, err := t.Admin()
	if err != nil {
		return nil
	}
	loads, err := admin.Loads(ctx, w.Plan.VPN)
	occupied := map[string]string{}
	for _, name := range names {
		switch {
		case err != nil && last != nil: // a first start reads the target anyway, and fails by itself
			occupied[name.queue] = fmt.Sprintf("%q may be in use on the target, which cannot be read", name.twin)
		case loads[name.twin].IsSomebodys() && !w.isPrepared(ctx, admin, last, name):
			occupied[name.queue] = fmt.Sprintf("%q is on the target already and has messages or consumers, but a cutover discards what a mirror holds: "+
				"choose another name, or give it the deadMsgQueue %q to say that it holds only copies", name.twin, target.MirrorMark(w.Plan))
		}
	}
	return occupied
}

// isPrepared tells a twin with a default name, which has no mark, by the subscriptions that apply has given it.
func (w Wanted) isPrepared(ctx context.Context, admin target.Admin, last *Plan, n newName) bool {
	if !n.isDefault {
		return false
	}
	var planned []string
	for _, q := range []*mapper.QueuePlan{last.Queue(n.queue), w.Plan.Queue(n.queue)} {
		if q != nil {
			planned = append(planned, q.Subscriptions...)
		}
	}
	found, err := admin.Endpoints(ctx, w.Plan.VPN, func(name string) bool { return name == n.twin })
	deployed := found[n.twin].Subscriptions
	isForeign := func(subscription string) bool { return !slices.Contains(planned, subscription) }
	return err == nil && len(deployed) > 0 && !slices.ContainsFunc(deployed, isForeign)
}

// isForMirror holds whatever the mode for a queue that has a stage, since only a cutover takes that out of mirror.
func (n newName) isForMirror(last *Plan) bool {
	if last == nil {
		return n.mode == mapper.Mirror
	}
	_, hasStage := last.Stage(n.queue)
	return hasStage || n.mode == mapper.Mirror
}
