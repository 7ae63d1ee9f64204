package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// occupiedNames tells which of the names that the config would newly give to mirrors belong to
// somebody's working queue on the target. last may be nil.
func (w Wanted) occupiedNames(ctx context.Context, t target.Target, last *Plan) map[string]string {
	names := slices.DeleteFunc(w.newNames(last), func(n newName) bool { return !n.isForMirror(last) })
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
			occupied[name.twin] = fmt.Sprintf("%q may be in use on the target, which cannot be read", name.twin)
		case loads[name.twin].IsSomebodys():
			occupied[name.twin] = fmt.Sprintf("%q is on the target already and has messages or consumers, but a cutover discards what a mirror holds: "+
				"choose another name, or give it the deadMsgQueue %q to say that it holds only copies", name.twin, target.MirrorMark(w.Plan))
		}
	}
	return occupied
}

// isForMirror holds whatever the mode for a queue that has a stage, since only a cutover takes that out of mirror.
func (n newName) isForMirror(last *Plan) bool {
	if last == nil {
		return n.mode == mapper.Mirror
	}
	_, hasStage := last.Stage(n.queue)
	return hasStage || n.mode == mapper.Mirror
}
