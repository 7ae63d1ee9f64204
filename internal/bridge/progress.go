package bridge

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
)

const progressInterval = 3 * time.Second

// reportProgress logs how many messages are done and how many left, until it is stopped.
func reportProgress(log *slog.Logger, what string, count func() (done, left int)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for retry.Sleep(ctx, progressInterval) {
			done, left := count()
			log.Info(what, "done", done, "left", left)
		}
	})
	return func() {
		cancel()
		reporting.Wait()
	}
}
