package main

import (
	"context"
	"os/signal"
	"syscall"
)

// untilHangUp lets a command clean up when its terminal or its pipe is closed, which would otherwise kill it.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
