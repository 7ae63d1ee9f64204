//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// patience bounds each wait. Only a failing run reaches it.
	patience = 4 * time.Minute
	// runLimit bounds a whole run, for each of its actions.
	runLimit = 2 * time.Minute

	pollInterval = 15 * time.Millisecond
)

var errGaveUp = errors.New("gave up waiting")

// await polls until a condition holds or fails.
func await(ctx context.Context, what string, holds func() (bool, error)) error {
	deadline := time.After(patience)
	for {
		done, err := holds()
		if done || err != nil {
			return err
		}
		select {
		case <-time.After(pollInterval):
		case <-deadline:
			return fmt.Errorf("%w for %s", errGaveUp, what)
		case <-ctx.Done():
			return fmt.Errorf("%w for %s: %w", errGaveUp, what, ctx.Err())
		}
	}
}
