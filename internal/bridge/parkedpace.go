package bridge

import (
	"context"
	"sync/atomic"
)

// paced bounds what a cursor hands to a visitor who removes every readable message
// later. It holds the walk up while they take more than maxBytes.
func paced(ctx context.Context, maxBytes int64, visit func(Parked) error) func(Parked) error {
	var held atomic.Int64
	removed := make(chan struct{}, 1)
	return func(m Parked) error {
		if !m.Readable {
			return visit(m)
		}
		size, remove := int64(len(m.Message.Body)), m.Remove
		held.Add(size)
		m.Remove = func(ctx context.Context) error {
			held.Add(-size)
			notify(removed)
			return remove(ctx)
		}
		if err := visit(m); err != nil {
			return err
		}
		for held.Load() > maxBytes {
			select {
			case <-removed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	}
}
