package main

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

// startProcess starts a command that runs until it ends, it is stopped or the lab closes.
func (l *lab) startProcess(binary string, args ...string) (*child.Process, error) {
	p, err := child.Start(l.dir, binary, args...)
	if err == nil {
		l.onClose(p.Kill)
	}
	return p, err
}

// service starts a contender that has to be stopped.
func (l *lab) service(binary string, args ...string) starter {
	return func(context.Context) (running, error) {
		p, err := l.startProcess(binary, args...)
		if err != nil {
			return running{}, err
		}
		return running{pid: p.Pid(), stop: p.Stop}, nil
	}
}

// command starts a contender that ends by itself.
func (l *lab) command(binary string, args ...string) starter {
	return func(ctx context.Context) (running, error) {
		p, err := l.startProcess(binary, args...)
		if err != nil {
			return running{}, err
		}
		return running{pid: p.Pid(), stop: func() error { return p.Wait(ctx) }}, nil
	}
}
