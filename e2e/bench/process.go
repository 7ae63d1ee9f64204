package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"
)

const stopTimeout = 20 * time.Second

// process is a topicbridge command that runs until it is stopped or its lab closes.
type process struct {
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

func (l *lab) startProcess(args ...string) (*process, error) {
	log, err := os.CreateTemp(l.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{cmd: exec.Command(l.binary, args...), logFile: log.Name(), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.exited)
	}()
	l.onClose(p.kill)
	return p, nil
}

// await waits until the output matches, and returns the match and its groups.
func (p *process) await(ctx context.Context, pattern *regexp.Regexp) ([]string, error) {
	for {
		if match := pattern.FindStringSubmatch(p.output()); match != nil {
			return match, nil
		}
		select {
		case <-time.After(pollInterval):
		case <-p.exited:
			return nil, p.failure("ended before it was ready")
		case <-ctx.Done():
			return nil, p.failure("was not ready in time")
		}
	}
}

// stop fails unless the command exits with status 0.
func (p *process) stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
	overdue := time.AfterFunc(stopTimeout, p.kill)
	defer overdue.Stop()
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		return p.failure("ended with " + p.cmd.ProcessState.String())
	}
	return nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logFile) // An unreadable log is as good as an empty one.
	return string(text)
}

func (p *process) failure(what string) error {
	const tail = 2000
	output := p.output()
	return fmt.Errorf("topicbridge %s %s:\n%s", p.cmd.Args[1], what, output[max(0, len(output)-tail):])
}
