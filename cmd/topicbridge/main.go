// Command topicbridge moves a RabbitMQ estate onto Solace-style topics while
// RabbitMQ keeps running.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// version is set by the linker in release builds.
var version string

// The exit codes other than 0.
const (
	exitFailed     = 1 // could not do the job
	exitDifference = 2 // did the job, and found a difference
)

// errDifference ends a command whose output has described the difference.
var errDifference = errors.New("found a difference")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(exitCode(newRootCommand().ExecuteContext(ctx), os.Args[1:], os.Stderr))
}

func exitCode(err error, args []string, stderr io.Writer) int {
	switch _, isConfig := errors.AsType[*config.Error](err); {
	case err == nil:
		return 0
	case errors.Is(err, errDifference):
		return exitDifference
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "topicbridge: interrupted")
	default:
		if !isConfig {
			fmt.Fprint(stderr, "topicbridge: ")
		}
		message := config.HideLogins(strings.TrimSpace(err.Error()), args)
		for line := range strings.SplitSeq(message, "\n") {
			fmt.Fprintln(stderr, term.Clean(strings.NewReplacer("\t", "  ", "\r", "").Replace(line)))
		}
	}
	return exitFailed
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
