package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// service is a topicbridge command that runs until it is stopped.
type service struct {
	name   string
	cmd    *exec.Cmd
	wrote  chan struct{} // holds a token when output has grown
	exited chan struct{}

	mu     sync.Mutex
	output strings.Builder // stdout and stderr

	stopOnce sync.Once
}

func startService(binary string, args ...string) (*service, error) {
	s := &service{
		name:   "topicbridge " + args[0],
		cmd:    exec.Command(binary, args...),
		wrote:  make(chan struct{}, 1),
		exited: make(chan struct{}),
	}
	s.cmd.Stdout, s.cmd.Stderr = s, s
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.cmd.Wait() // The outcome is in cmd.ProcessState.
		close(s.exited)
	}()
	return s, nil
}

// Write records the command's output.
func (s *service) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.wrote <- struct{}{}:
	default:
	}
	return s.output.Write(p)
}

func (s *service) printed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// await waits until the output matches every pattern, and returns the first group of each.
func (s *service) await(ctx context.Context, patterns ...*regexp.Regexp) ([]string, error) {
	var groups []string
	for len(groups) < len(patterns) {
		if match := patterns[len(groups)].FindStringSubmatch(s.printed()); match != nil {
			groups = append(groups, match[1])
			continue
		}
		select {
		case <-s.wrote:
		case <-s.exited:
			return nil, fmt.Errorf("%s ended before it was ready:\n%s", s.name, s.printed())
		case <-ctx.Done():
			return nil, fmt.Errorf("%s is not ready: %w\n%s", s.name, ctx.Err(), s.printed())
		}
	}
	return groups, nil
}

// stop ends the command. The first call fails unless it exits with status 0; others do nothing.
func (s *service) stop() (err error) {
	s.stopOnce.Do(func() {
		_ = s.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
		overdue := time.AfterFunc(cleanupTimeout, func() { _ = s.cmd.Process.Kill() })
		defer overdue.Stop()
		<-s.exited
		if !s.cmd.ProcessState.Success() {
			err = fmt.Errorf("%s: %s", s.name, s.cmd.ProcessState)
		}
	})
	return err
}
