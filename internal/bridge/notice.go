package bridge

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/random"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// NoticePrefix starts the name of a queue that exists while a bridge is held up, and says why.
// From outside, a bridge that holds its messages looks just like a busy one.
const NoticePrefix = amqpside.ReservedPrefix + "holding."

// noticeCheck is also the least that a feed is stuck before that is posted.
const noticeCheck = 500 * time.Millisecond

// noticeWriter keeps a session's notices up to date.
type noticeWriter struct {
	conn  *tap.Conn
	stats *vhostStats
	log   *slog.Logger

	queue string   // of the present notice, or ""
	feeds []string // that it was written for
	// breaches holds the queue of each BreachNotice that is posted.
	breaches map[string]string
}

func (w *noticeWriter) run(ctx context.Context) {
	var before map[string]string
	var failure, breachFailure retry.Warning
	w.breaches = map[string]string{}
	for retry.Sleep(ctx, noticeCheck) {
		breachFailure.Note(ctx, w.log, "cannot show status which promises about keys are broken", w.postBreaches(context.WithoutCancel(ctx)))
		causes := w.stats.stuck()
		feeds := slices.DeleteFunc(slices.Sorted(maps.Keys(causes)), func(feed string) bool { return before[feed] == "" })
		before = causes
		if !slices.Equal(feeds, w.feeds) {
			failure.Note(ctx, w.log, "cannot show status whether the bridge is held up", w.replace(context.WithoutCancel(ctx), feeds, causes))
		}
	}
}

func (w *noticeWriter) replace(ctx context.Context, feeds []string, causes map[string]string) error {
	old, next := w.queue, ""
	if len(feeds) > 0 {
		next = NoticePrefix + random.Token()
		if err := w.conn.PostNotice(ctx, next, noticeText(feeds, causes)); err != nil {
			return err
		}
	}
	w.queue, w.feeds = next, feeds
	if old == "" {
		return nil
	}
	return w.conn.Delete(ctx, old)
}

// noticeText is short, since a cause may quote the target at any length and must fit in a frame.
func noticeText(feeds []string, causes map[string]string) string {
	const shown, longest = 3, 500
	var parts []string
	for _, feed := range feeds {
		part := feed + ": " + causes[feed]
		parts = append(parts, strings.ToValidUTF8(part[:min(longest, len(part))], "?"))
	}
	return strings.Join(prose.Lines(parts, shown), "; ")
}

// postBreaches keeps a queue for each recent breach, and logs the new ones.
func (w *noticeWriter) postBreaches(ctx context.Context) error {
	recent := w.stats.recentBreaches(time.Now())
	for notice, b := range recent {
		if w.breaches[notice] != "" {
			continue
		}
		queue := BreachPrefix + random.Token()
		if err := w.conn.PostNotice(ctx, queue, notice); err != nil {
			return err
		}
		w.breaches[notice] = queue
		w.log.Warn("a routing key breaks its exchange's promise: its twins get it, but no proof covers it once its producer moves", b.attributes()...)
	}
	var failures []error
	for notice, queue := range w.breaches {
		if _, isRecent := recent[notice]; !isRecent {
			delete(w.breaches, notice)
			failures = append(failures, w.conn.Delete(ctx, queue))
		}
	}
	return errors.Join(failures...)
}
