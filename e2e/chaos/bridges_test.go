//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// bridge is a topicbridge run.
type bridge struct {
	*command
	config     script.Config
	configPath string
}

// isActive goes by the last role that it logged. An old binary logs none, and its oldest bridge is the active one.
func (b *bridge) isActive() (active bool) {
	for line := range strings.Lines(b.Output()) {
		if strings.Contains(line, "msg=bridging") {
			active = !strings.Contains(line, "role=standby")
		}
	}
	return active
}

func (w *world) active() *bridge {
	if i := slices.IndexFunc(w.bridges, (*bridge).isActive); i >= 0 {
		return w.bridges[i]
	}
	return nil
}

func (w *world) awaitActive(ctx context.Context) error {
	return await(ctx, "an active bridge", func() (bool, error) {
		for _, b := range w.bridges {
			if b.ended() {
				return false, fmt.Errorf("%s ended by itself: %s", b.name, b.lastLine())
			}
		}
		return w.active() != nil, nil
	})
}

// startBridge returns once the bridge is active or stands by, or, with another target, has been refused.
func (w *world) startBridge(ctx context.Context, config script.Config, t *target) error {
	path, err := w.configs.write(ctx, config, t)
	if err != nil {
		return err
	}
	cmd, err := w.commands.start(path, "run", "--apply")
	if err != nil {
		return err
	}
	if err := cmd.awaitOutput(ctx, "msg=bridging", 1); err != nil {
		return err
	}
	if t == w.foreign && cmd.ended() {
		_, err := w.commands.finish(ctx, cmd)
		return err
	}
	if len(w.bridges) == 0 {
		w.activeSince = time.Now()
		w.recorder.Disturbed(w.activeSince)
	}
	w.bridges = append(w.bridges, &bridge{cmd, config, path})
	return nil
}

func (w *world) endBridge(b *bridge, kill bool) error {
	w.bridges = slices.DeleteFunc(w.bridges, func(other *bridge) bool { return other == b })
	if b.isActive() {
		defer w.noteActiveEnded(time.Now())
	}
	if !kill {
		w.diary.note("%s is stopped", b.name)
		return b.Stop()
	}
	wasActive := b.isActive()
	b.Kill()
	w.diary.note("%s is killed", b.name)
	if wasActive {
		return w.noteCrash()
	}
	return nil
}

func (w *world) noteCrash() error {
	waiting, err := w.waitingQueues()
	w.recorder.Crashed(waiting...)
	return err
}

// noteActiveEnded allows for a bridge that has not had the time to catch up with the outage before it.
func (w *world) noteActiveEnded(at time.Time) {
	if w.behindSince.IsZero() || at.Sub(w.activeSince) > 2*checker.DrainLag {
		w.behindSince = at
	}
	w.recorder.Disturbed(w.behindSince)
	w.activeSince = time.Now() // if a standby takes over
}

func (w *world) endStandbys(kill bool) error {
	active := w.active()
	for _, b := range slices.Clone(w.bridges) {
		if b == active {
			continue
		}
		if err := w.endBridge(b, kill); err != nil {
			return err
		}
	}
	return nil
}

// endBridges ends the active one last, so that none takes over.
func (w *world) endBridges(kill bool) error {
	if err := w.endStandbys(kill); err != nil || len(w.bridges) == 0 {
		return err
	}
	return w.endBridge(w.bridges[0], kill)
}

func (w *world) standby(ctx context.Context, config script.Config, t *target) error {
	if err := w.endStandbys(false); err != nil {
		return err
	}
	return w.startBridge(ctx, config, t)
}

func (w *world) standbyAndKill(ctx context.Context, a script.Standby) error {
	if err := w.standby(ctx, a.Config, w.target); err != nil || !a.KillActive {
		return err
	}
	return w.kill(ctx, a.Config)
}

func (w *world) kill(ctx context.Context, config script.Config) error {
	if err := w.endBridge(w.active(), true); err != nil || len(w.bridges) > 0 {
		return err
	}
	return w.startBridge(ctx, config, w.target)
}

func (w *world) outage(ctx context.Context, a script.Outage) error {
	if err := w.endBridges(a.Killed); err != nil {
		return err
	}
	if err := w.doUnderTraffic(ctx, a.Meanwhile); err != nil {
		return err
	}
	return w.startBridge(ctx, a.Config, w.target)
}

// reload replaces the active bridge's config file. A refusal is no error.
func (w *world) reload(ctx context.Context, config script.Config) error {
	const done, refused = "msg=reloaded", "cannot reload"
	b := w.active()
	path, err := w.configs.write(ctx, config, w.target)
	if err != nil {
		return err
	}
	if err := os.Rename(path, b.configPath); err != nil {
		return err
	}
	defer w.recorder.Disturbed(time.Now())
	reloads, refusals := b.count(done), b.count(refused)
	if err := b.Signal(syscall.SIGHUP); err != nil {
		return fmt.Errorf("%s: %w", b.name, err)
	}
	err = await(ctx, b.name+" to reload", func() (bool, error) {
		return b.ended() || b.count(done) > reloads || b.count(refused) > refusals, nil
	})
	if b.count(done) > reloads {
		b.config = config
	} else {
		w.diary.note("%s did not reload", b.name)
	}
	return err
}
