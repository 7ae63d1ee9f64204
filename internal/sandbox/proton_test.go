//go:build e2e

package sandbox_test

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// TestProton checks the sandbox against an AMQP stack that shares nothing with go-amqp.
func TestProton(t *testing.T) {
	python := cmp.Or(os.Getenv("TOPICBRIDGE_PYTHON"), "/usr/bin/python3")
	for _, scenario := range []string{
		"relay", "addressed", "without_sasl", "multi_frame", "heartbeats",
		"topic_receiver", "dynamic_receiver", "redelivery", "rejection", "drain",
	} {
		t.Run(scenario, func(t *testing.T) {
			r := start(t, sandbox.Options{})
			r.queue("q", nil, "orders/>")
			output, err := exec.CommandContext(r.ctx, python, "testdata/proton_client.py", r.box.AMQPAddr(), scenario).CombinedOutput()
			if err != nil || !strings.HasSuffix(string(output), "passed\n") {
				t.Fatalf("%s, which needs python3-qpid-proton: %v\n%s", python, err, output)
			}
			r.equal("messages left", r.depth("q"), 0)
		})
	}
}
