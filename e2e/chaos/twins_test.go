//go:build e2e

package chaos

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// twinSource reads one twin, whatever its queue is called.
type twinSource struct {
	target *target
	twin   string
}

func (s twinSource) take(_ string, limit int) ([]message, error) { return s.target.take(s.twin, limit) }
func (s twinSource) reject(_ string, limit int) error            { return s.target.reject(s.twin, limit) }

func (w *world) twinOf(queue string) string { return cmp.Or(w.twins[queue], queue) }

// eachTwin does something under both names that a queue's twin may have.
func eachTwin(queue string, do func(twin string) error) error {
	return errors.Join(do(queue), do(script.OtherName(queue)))
}

// tellTwins gives a consumer its twin's name as it comes to the target. It is never told again while it stays there.
func (w *world) tellTwins(ctx context.Context) error {
	maps.DeleteFunc(w.twins, func(queue, _ string) bool { return w.recorder.Side(queue) != checker.Target })
	isDue := func(queue string) bool { return w.twins[queue] == "" && w.recorder.Side(queue) == checker.Target }
	if !w.renames || !slices.ContainsFunc(script.Queues, isDue) {
		return nil
	}
	path, err := w.configs.write(ctx, w.freshConfig(nil), w.target)
	if err != nil {
		return err
	}
	var status struct {
		Vhosts []struct {
			Queues []struct {
				Name string
				Twin struct{ Name string }
			}
		}
	}
	if err := w.ask(ctx, &status, "status", "-c", path); err != nil {
		return err
	}
	for _, q := range status.Vhosts[0].Queues {
		if slices.Contains(script.Queues, q.Name) && isDue(q.Name) {
			w.twins[q.Name] = q.Twin.Name
		}
	}
	return nil
}
