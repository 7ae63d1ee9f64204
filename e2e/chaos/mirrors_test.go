//go:build e2e

package chaos

import (
	"context"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// reviewMirrors notes which twins are owed copies from now on: those of queues
// that are surely mirrored, and that the active bridge does not skip. What a
// twin was owed since it was last compared is forgotten when that ends.
func (w *world) reviewMirrors() {
	if w.binary.old {
		return // Its twins miss copies as documented, but it does not say when.
	}
	active := w.active()
	for _, queue := range script.Queues {
		_, owed := w.mirroredSince[queue]
		skipped := active != nil && active.config.Skip == queue
		switch {
		case skipped || w.recorder.Side(queue) != checker.RabbitMQ:
			delete(w.mirroredSince, queue)
		case !owed && active != nil:
			w.mirroredSince[queue] = time.Now()
		}
	}
}

// compareMirrors takes from each mirrored twin until it has given the copies that it is owed.
func (w *world) compareMirrors(ctx context.Context) error {
	_, err := w.compareTwins(ctx, time.Now(), script.Queues)
	return err
}

// compareTwins does that for those of the queues that are mirrored, up to a moment.
func (w *world) compareTwins(ctx context.Context, until time.Time, queues []string) (caughtUp bool, err error) {
	var mirrored []string
	for _, queue := range queues {
		if since, owed := w.mirroredSince[queue]; owed {
			w.recorder.Compared(queue, checker.Span{From: since, To: until})
			w.mirroredSince[queue] = until
			mirrored = append(mirrored, queue)
		}
	}
	caughtUp, err = w.catchUp(ctx, until, checker.NotCopied, mirrored...)
	if err == nil && !caughtUp {
		w.diary.note("a mirrored twin is still owed copies")
	}
	return caughtUp, err
}

func (w *world) takeCopies(queue string) error {
	return eachTwin(queue, func(twin string) error {
		messages, err := w.target.take(twin, everything)
		note(queue, messages, w.recorder.Copied)
		return err
	})
}
