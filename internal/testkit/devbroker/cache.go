package devbroker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// cacheEntry is a directory in the user's cache that is filled once. Conda environments cannot be
// renamed into place, so a marker beside the directory tells that filling it has not finished.
type cacheEntry struct {
	dir   string
	proof string // a file that a filled entry holds, relative to dir
}

// runFunc runs one command of an installation.
type runFunc func(program string, args ...string) error

func newCacheEntry(name, proof string) (cacheEntry, error) {
	root, err := os.UserCacheDir()
	return cacheEntry{dir: filepath.Join(root, "topicbridge", name), proof: proof}, err
}

func (e cacheEntry) marker() string { return e.dir + ".unfinished" }

func (e cacheEntry) complete() bool {
	// In this order: the marker is written before any file of the entry.
	return exists(filepath.Join(e.dir, e.proof)) && !exists(e.marker())
}

// fill calls install to create the directory, unless the entry is complete or another process
// completes it meanwhile. The remains of an interrupted attempt are removed first.
func (e cacheEntry) fill(ctx context.Context, install func(runFunc) error) error {
	lock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if e.complete() {
		return nil
	}

	if err := os.WriteFile(e.marker(), nil, 0o644); err != nil {
		return err
	}
	if err := os.RemoveAll(e.dir); err != nil {
		return err
	}
	err = install(func(program string, args ...string) error {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.ExtraFiles = []*os.File{lock} // An installer that outlives us keeps the lock.
		_, err := output(cmd)
		return err
	})
	if err != nil {
		return err
	}
	if !exists(filepath.Join(e.dir, e.proof)) {
		return errors.New("the package has no " + e.proof)
	}
	return os.Remove(e.marker())
}

// lock waits for the entry's lock. Closing the file releases it.
func (e cacheEntry) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(e.dir), 0o755); err != nil {
		return nil, err
	}
	f, err := os.Create(e.dir + ".lock")
	if err != nil {
		return nil, err
	}
	for {
		locked, err := tryLock(f)
		if locked {
			return f, nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		time.Sleep(pollInterval)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
