package bridge

import (
	"context"
	"log/slog"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
)

const progressInterval = 3 * time.Second

// reportProgress logs how many messages are done and how many left, until it is stopped.
func reportProgress(log *slog.Logger, what string, count func() (done, left int)) (stop func()) {
	return inBackground(func(ctx context.Context) {
		for retry.Sleep(ctx, progressInterval) {
			done, left := count()
			log.Info(what, "done", done, "left", left)
		}
	})
}
