//go:build e2e

package chaos

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// run runs a command to its end, and reports whether it exited with 0.
func (w *world) run(ctx context.Context, config script.Config, args ...string) (bool, error) {
	path, err := w.configs.write(ctx, config, w.target)
	if err != nil {
		return false, err
	}
	cmd, err := w.commands.start(path, args...)
	if err != nil {
		return false, err
	}
	return w.commands.finish(ctx, cmd)
}

func (w *world) apply(ctx context.Context, a script.Apply) error {
	args := []string{"apply", "--yes"}
	if a.Prune {
		args = append(args, "--prune")
	}
	_, err := w.run(ctx, a.Config, args...)
	return err
}

func (w *world) untap(ctx context.Context, a script.Untap) error {
	if !a.Prepared {
		_, err := w.run(ctx, a.Config, "untap")
		return err
	}
	var untapped bool
	err := w.traffic.paused(func() (err error) {
		if err := w.awaitEmptyTap(ctx); err != nil {
			return err
		}
		if err := w.endBridges(false); err != nil {
			return err
		}
		untapped, err = w.untapIdle(ctx, a.Config)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.traffic.flow(ctx, messagesBetweenActions); err != nil {
		return err
	}
	if untapped {
		return w.tapAfresh(ctx)
	}
	return w.startBridge(ctx, a.Config, w.target)
}

// untapIdle fails if untap removes copies that wait. The checker would not
// notice that of a mirrored twin, whose account starts afresh after an untap.
func (w *world) untapIdle(ctx context.Context, config script.Config) (untapped bool, err error) {
	waiting, err := w.anyCopyWaits()
	if err != nil {
		return false, err
	}
	if waiting {
		w.diary.mishap("untap with copies waiting")
	}
	untapped, err = w.run(ctx, config, "untap")
	if untapped && waiting {
		return true, errors.New("untap succeeded while copies waited for a twin")
	}
	return untapped, err
}

// tapAfresh starts over after an untap, which may have left no memory of any
// queue. One that a bridge has never seen starts in its configured mode, so
// this bridge is shown them all, mirrored.
func (w *world) tapAfresh(ctx context.Context) error {
	clear(w.mirroredSince)
	for _, queue := range script.Queues {
		if err := w.legacy.declare(queue); err != nil {
			return err
		}
	}
	return w.startBridge(ctx, w.freshConfig(nil), w.target)
}

// freshConfig has a new export, under a version that no script uses, and the active bridge's taxonomy or else the first.
func (w *world) freshConfig(modes map[string]script.Mode) script.Config {
	c := script.Config{Version: -len(w.configs.exports), Modes: modes, Taxonomy: w.estate.Taxonomy}
	if b := w.active(); b != nil {
		c.Taxonomy = b.config.Taxonomy
	}
	return c
}

func (w *world) awaitEmptyTap(ctx context.Context) error {
	return await(ctx, "the tap to empty", func() (bool, error) {
		ready, _, err := w.legacy.inspect(tapQueue)
		return ready == 0, err
	})
}

// restore brings back the applications' queues and bindings too.
func (w *world) restore(ctx context.Context, a script.Restore) error {
	backup, err := w.configs.export(ctx, a.Version)
	if err != nil {
		return err
	}
	began := time.Now()
	if _, err := rabbit.API(ctx, http.MethodPost, "/api/definitions/"+w.legacy.vhost, backup.text); err != nil {
		return err
	}
	for _, b := range backup.Bindings {
		if slices.Contains(script.Queues, b.Destination) {
			w.recorder.Bound(b.Destination, script.Route{Exchange: b.Source, Key: b.RoutingKey}, began)
		}
	}
	return nil
}
