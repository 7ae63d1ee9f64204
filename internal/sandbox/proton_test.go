//go:build e2e

package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// TestProton checks the sandbox against an AMQP stack that shares nothing with go-amqp.
func TestProton(t *testing.T) {
	python := need.Python(t)
	for _, scenario := range []string{
		"relay", "addressed", "without_sasl", "multi_frame", "heartbeats",
		"topic_receiver", "dynamic_receiver", "redelivery", "rejection", "drain",
	} {
		t.Run(scenario, func(t *testing.T) {
			r := start(t, sandbox.Options{})
			r.queue("q", nil, "orders/>")
			output, err := exec.CommandContext(r.ctx, python, "testdata/proton_client.py", r.box.AMQPAddr(), scenario).CombinedOutput()
			if err != nil || !strings.HasSuffix(string(output), "passed\n") {
				t.Fatalf("%s: %v\n%s", python, err, output)
			}
			r.equal("messages left", r.depth("q"), 0)
		})
	}
}
