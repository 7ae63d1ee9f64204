package devbroker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const pollInterval = 50 * time.Millisecond

// signal is a way to end a server.
type signal syscall.Signal

const (
	terminate = signal(syscall.SIGTERM)
	kill      = signal(syscall.SIGKILL)
)

// newGroup asks for a process group led by the new process.
const newGroup = 0

// process is a background child whose output goes to a file.
type process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{} // closed once it has exited
}

// startProcess runs cmd in the given process group. Being outside ours spares it the terminal's
// Ctrl-C, so the caller still has a broker while it cleans up.
func startProcess(cmd *exec.Cmd, group int, logPath string) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	joinGroup(cmd, group)
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.done)
	}()
	return p, nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) signal(sig signal) error {
	if err := p.cmd.Process.Signal(syscall.Signal(sig)); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// await polls ready until it succeeds, the process exits or ctx ends.
func (p *process) await(ctx context.Context, ready func() error) error {
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s\n%s", p.cmd.ProcessState, p.logExcerpt())
		case <-ctx.Done():
			return fmt.Errorf("%w (last attempt: %w)\n%s", ctx.Err(), err, p.logExcerpt())
		case <-time.After(pollInterval):
		}
	}
}

func (p *process) logExcerpt() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return excerpt(string(log))
}

// output runs cmd and returns its standard output. An error ends with what cmd printed.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second // A cancelled script's children may keep the pipes open.
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%w\n%s", err, excerpt(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// excerpt shortens a program's output to its two ends, where the cause of a failure tends to be.
func excerpt(text string) string {
	const keep = 20
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > 2*keep {
		lines = slices.Replace(lines, keep, len(lines)-keep, "[...]")
	}
	return strings.Join(lines, "\n")
}
