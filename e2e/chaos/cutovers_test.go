//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	stepPrefix = "step:"
	prompt     = "[y/N]"
)

// cutover is a topicbridge cutover.
type cutover struct {
	*command
	config script.Config
	began  time.Time
	// queues are those that its exit 0 speaks for.
	queues []string
}

func (w *world) startCutover(ctx context.Context, config script.Config, flags ...string) (*cutover, error) {
	path, err := w.configs.write(ctx, config, w.target)
	if err != nil {
		return nil, err
	}
	c := &cutover{config: config, began: time.Now()}
	for _, queue := range script.Queues {
		_, exists, err := w.legacy.inspect(queue)
		if err != nil {
			return nil, err
		}
		if exists && w.configs.knows(config, queue) {
			c.queues = append(c.queues, queue)
		}
		w.recorder.CuttingOver(queue, config.Modes[queue])
	}
	args := append([]string{"cutover", "--quiet", "100ms"}, flags...)
	if !w.binary.old {
		args = append(args, "--timeout", (patience / 2).String())
	}
	w.reviewMirrors()
	c.command, err = w.commands.start(path, args...)
	return c, err
}

// finishCutovers waits for cutovers that ran together, and reports whether any
// succeeded. A queue's mode is then known, unless they disagreed about it.
func (w *world) finishCutovers(ctx context.Context, cutovers ...*cutover) (bool, error) {
	var succeeded []*cutover
	for _, c := range cutovers {
		ok, err := w.commands.finish(ctx, c.command)
		if err != nil {
			return false, err
		}
		// Nothing here holds a cutover up for long.
		if c.count("gave up") > 0 {
			return false, fmt.Errorf("%s is stuck: %s", c.name, c.lastLine())
		}
		if ok {
			succeeded = append(succeeded, c)
		}
	}
	for _, c := range succeeded {
		for _, queue := range c.queues {
			mode := c.config.Modes[queue]
			if !slices.ContainsFunc(cutovers, func(other *cutover) bool { return other.config.Modes[queue] != mode }) {
				w.recorder.CutOver(queue, mode, c.began)
			}
		}
	}
	return len(succeeded) > 0, w.tellTwins(ctx)
}

func (w *world) cutover(ctx context.Context, config script.Config) (succeeded bool, err error) {
	c, err := w.startCutover(ctx, config, "--yes")
	if err != nil {
		return false, err
	}
	return w.finishCutovers(ctx, c)
}

// cutoverWith calls meanwhile once a cutover has begun so many steps, or has ended.
func (w *world) cutoverWith(ctx context.Context, config script.Config, steps int, meanwhile func(*cutover) error) error {
	c, err := w.startCutover(ctx, config, "--yes")
	if err != nil {
		return err
	}
	if err := c.awaitOutput(ctx, stepPrefix, steps); err != nil {
		return err
	}
	if err := meanwhile(c); err != nil {
		return err
	}
	_, err = w.finishCutovers(ctx, c)
	return err
}

func (w *world) killedCutover(ctx context.Context, a script.KilledCutover) error {
	return w.cutoverWith(ctx, a.Config, a.Steps, func(c *cutover) error {
		if c.ended() {
			return nil
		}
		c.Kill()
		return w.noteCrash()
	})
}

func (w *world) disturbedCutover(ctx context.Context, a script.DisturbedCutover) error {
	return w.cutoverWith(ctx, a.Config, a.Steps, func(*cutover) error {
		w.diary.note("%s", a.Meanwhile)
		return w.do(ctx, a.Meanwhile)
	})
}

func (w *world) concurrentCutovers(ctx context.Context, a script.ConcurrentCutovers) error {
	first, firstErr := w.startCutover(ctx, a.First, "--yes")
	second, secondErr := w.startCutover(ctx, a.Second, "--yes")
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	_, err := w.finishCutovers(ctx, first, second)
	return err
}

func (w *world) staleCutover(ctx context.Context, a script.StaleCutover) error {
	waiting, err := w.startCutover(ctx, a.Waiting)
	if err != nil {
		return err
	}
	if err := waiting.awaitOutput(ctx, prompt, 1); err != nil {
		return err
	}
	if waiting.ended() {
		// It had nothing to ask, so the two merely follow each other.
		if _, err := w.finishCutovers(ctx, waiting); err != nil {
			return err
		}
		return w.do(ctx, script.Cutover{Config: a.Other})
	}
	if err := w.doUnderTraffic(ctx, script.Cutover{Config: a.Other}); err != nil {
		return err
	}
	for _, queue := range script.Queues {
		w.recorder.CuttingOver(queue, a.Waiting.Modes[queue])
	}
	if err := waiting.Answer("yes"); err != nil {
		return err
	}
	_, err = w.finishCutovers(ctx, waiting)
	return err
}
