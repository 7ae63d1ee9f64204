// Package child runs topicbridge commands for the demo, the benchmark and the chaos test.
package child

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	stopTimeout  = 2 * time.Minute
)

// Process is a command that runs until it is stopped.
type Process struct {
	cmd      *exec.Cmd
	input    io.Writer
	logFile  string
	exited   chan struct{}
	stopOnce sync.Once
}

// Start runs the binary, with its output in a new file in dir.
func Start(dir, binary string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{cmd: exec.Command(binary, args...), logFile: log.Name(), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.input, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.exited)
	}()
	return p, nil
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Answer types a line on the command's standard input.
func (p *Process) Answer(line string) error {
	_, err := fmt.Fprintln(p.input, line)
	return err
}

// Signal sends the command a signal.
func (p *Process) Signal(s os.Signal) error { return p.cmd.Process.Signal(s) }

// Exited reports whether the command has ended, and with what status: -1 if a signal ended it.
func (p *Process) Exited() (status int, exited bool) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Await waits until the output matches, and returns the match and its groups.
func (p *Process) Await(ctx context.Context, pattern *regexp.Regexp) ([]string, error) {
	for {
		if match := pattern.FindStringSubmatch(p.Output()); match != nil {
			return match, nil
		}
		select {
		case <-time.After(pollInterval):
		case <-p.exited:
			return nil, fmt.Errorf("%s ended before it was ready:\n%s", p.name(), p.Output())
		case <-ctx.Done():
			return nil, fmt.Errorf("%s is not ready: %w\n%s", p.name(), ctx.Err(), p.Output())
		}
	}
}

// Wait waits for the command to end by itself, and fails unless it exits with status 0.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.exited:
		return p.failure()
	case <-ctx.Done():
		return fmt.Errorf("%s has not ended: %w\n%s", p.name(), ctx.Err(), p.Output())
	}
}

// Stop ends the command. The first call fails unless it exits with status 0; others do nothing.
func (p *Process) Stop() (err error) {
	p.stopOnce.Do(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
		defer time.AfterFunc(stopTimeout, p.Kill).Stop()
		<-p.exited
		err = p.failure()
	})
	return err
}

// failure is nil if the command, which must have ended, exited with status 0.
func (p *Process) failure() error {
	if p.cmd.ProcessState.Success() {
		return nil
	}
	const tail = 2000
	output := p.Output()
	return fmt.Errorf("%s ended with %s:\n%s", p.name(), p.cmd.ProcessState, output[max(0, len(output)-tail):])
}

// Kill ends the command at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// Output is what the command has printed so far.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.logFile) // An unreadable log is as good as an empty one.
	return string(text)
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) + " " + p.cmd.Args[1] }
