//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// patience bounds every wait. It is only ever reached by a failing test.
const patience = 4 * time.Minute

var (
	rabbit *devbroker.Broker
	// binary has the race detector if the tests have, and plainBinary never has.
	binary, plainBinary string
)

// binaryFor spares the race detector, which multiplies their cost, the commands that the tests run
// thousands of times. The chaos test runs cutover under it.
func binaryFor(args []string) string {
	if len(args) > 0 && slices.Contains([]string{"status", "apply", "cutover", "verify", "untap"}, args[0]) {
		return plainBinary
	}
	return binary
}

func TestMain(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "topicbridge-e2e")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if binary, err = child.Build(dir); err != nil {
		return 0, err
	}
	if plainBinary, err = child.BuildPlain(dir); err != nil {
		return 0, err
	}
	if rabbit, err = devbroker.Start(context.Background(), devbroker.Options{Log: os.Stderr}); err != nil {
		return 0, err
	}
	return m.Run(), rabbit.Close()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually looks less often the longer it has waited. Many a look starts a process, and a
// wait for RabbitMQ's statistics would otherwise take a core from the other tests.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	const shortestPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(min(shortestPause+waited/10, longestPause))
	}
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}
