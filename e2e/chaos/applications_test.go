//go:build e2e

package chaos

import (
	"context"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

func (w *world) declare(queue string, routes ...script.Route) error {
	if err := w.legacy.declare(queue); err != nil {
		return err
	}
	for _, route := range routes {
		began := time.Now()
		if err := w.legacy.bind(queue, route); err != nil {
			return err
		}
		w.recorder.Bound(queue, route, began)
	}
	return nil
}

func (w *world) unbind(a script.Unbind) error {
	began := time.Now()
	if err := w.legacy.unbind(a.Queue, a.Route); err != nil && !isNotFound(err) {
		return err
	}
	w.recorder.Unbound(a.Queue, a.Route, began)
	return nil
}

// delete destroys the backlog, which is no fault of the bridge's. So that this
// excuses little, the consumer first gets all that it is owed so far.
func (w *world) delete(ctx context.Context, queue string) error {
	side := w.recorder.Side(queue)
	if side == checker.Target && len(w.bridges) == 0 {
		w.diary.note("not deleted: no bridge runs to bring its backlog")
		return nil
	}
	// In the middle of a cutover the consumer is stopped, and any of its messages may go with the queue.
	var since time.Time
	if side != checker.Neither {
		since = time.Now()
		caughtUp, err := w.catchUp(ctx, since, checker.Lost, queue)
		if err != nil {
			return err
		}
		if !caughtUp {
			w.diary.note("not deleted: its consumer is still owed messages")
			return nil
		}
	}
	if err := w.legacy.delete(queue); err != nil {
		return err
	}
	w.recorder.Deleted(queue, since)
	delete(w.mirroredSince, queue)
	return nil
}
