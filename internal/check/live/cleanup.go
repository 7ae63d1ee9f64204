package live

import (
	"context"
	"errors"
)

// cleanup undoes a check's steps, last first.
type cleanup []func(context.Context) error

func (c *cleanup) add(undo func(context.Context) error) { *c = append(*c, undo) }

func (c *cleanup) addClose(closer interface{ Close() }) {
	c.add(func(context.Context) error {
		closer.Close()
		return nil
	})
}

func (c cleanup) run(ctx context.Context) (err error) {
	for i := len(c) - 1; i >= 0; i-- {
		err = errors.Join(err, c[i](ctx))
	}
	return err
}
