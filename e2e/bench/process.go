package main

import "github.com/topicbridge/topicbridge/internal/testkit/child"

// startProcess starts a topicbridge command that runs until it is stopped or the lab closes.
func (l *lab) startProcess(binary string, args ...string) (*child.Process, error) {
	p, err := child.Start(l.dir, binary, args...)
	if err == nil {
		l.onClose(p.Kill)
	}
	return p, err
}
