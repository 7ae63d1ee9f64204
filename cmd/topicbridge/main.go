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

	"github.com/spf13/cobra"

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
	os.Exit(exitCode(newRootCommand().ExecuteContext(ctx), os.Stderr))
}

func exitCode(err error, stderr io.Writer) int {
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
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(stderr, term.Clean(strings.NewReplacer("\t", "  ", "\r", "").Replace(line)))
		}
	}
	return exitFailed
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "topicbridge",
		Short: "Move a RabbitMQ estate onto Solace-style topics while RabbitMQ keeps running",
		Long: `topicbridge moves a RabbitMQ estate onto Solace-style topics while RabbitMQ keeps
running. Each queue gets a twin on the target that receives the same messages.

Exit status: 0 fine, 1 could not do the job, 2 found a difference.`,
		Example: `  topicbridge plan -d definitions.json
  topicbridge run --apply -c topicbridge.hcl`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("topicbridge {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	in := newInputs(root)
	root.AddCommand(
		newPlanCommand(in), newServicesCommand(in), newRouteCommand(in), newVerifyCommand(in), newApplyCommand(in), newRunCommand(in),
		newDoctorCommand(in), newStatusCommand(in), newReconcileCommand(in), newTailCommand(in), newAuditCommand(in),
		newCutoverCommand(in), newParkedCommand(in), newUntapCommand(in), newRetargetCommand(in), newSandboxCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
