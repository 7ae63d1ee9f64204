//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// patience bounds every wait. It is only ever reached by a failing test.
const patience = 60 * time.Second

var (
	rabbit *devbroker.Broker
	binary string
)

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

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(patience)
	for poll := time.Tick(10 * time.Millisecond); !holds(); {
		select {
		case <-poll:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
