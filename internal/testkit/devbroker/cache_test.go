//go:build linux || darwin || freebsd

package devbroker

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestInterruptedFillIsRedone(t *testing.T) {
	entry := cacheEntry{dir: filepath.Join(t.TempDir(), "entry"), proof: "server"}
	interrupted := errors.New("interrupted")
	err := entry.fill(t.Context(), func(runFunc) error {
		return errors.Join(touch(entry.dir, "server"), touch(entry.dir, "debris"), interrupted)
	})
	if !errors.Is(err, interrupted) || entry.complete() {
		t.Fatalf("fill = %v, complete = %t", err, entry.complete())
	}

	must(t, entry.fill(t.Context(), func(runFunc) error { return touch(entry.dir, "server") }))
	if !entry.complete() {
		t.Error("the entry is incomplete after a successful fill")
	}
	if exists(filepath.Join(entry.dir, "debris")) {
		t.Error("the first attempt's files were kept")
	}
}

func TestConcurrentFillsInstallOnce(t *testing.T) {
	entry := cacheEntry{dir: filepath.Join(t.TempDir(), "entry"), proof: "server"}
	var installs atomic.Int32
	var fills sync.WaitGroup
	for range 8 {
		fills.Go(func() {
			err := entry.fill(t.Context(), func(run runFunc) error {
				installs.Add(1)
				return run("mkdir", "-p", filepath.Join(entry.dir, "server"))
			})
			if err != nil || !entry.complete() {
				t.Errorf("fill = %v, complete = %t", err, entry.complete())
			}
		})
	}
	fills.Wait()
	if n := installs.Load(); n != 1 {
		t.Errorf("installed %d times", n)
	}
}

func touch(dir, name string) error {
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), nil, 0o644))
}
