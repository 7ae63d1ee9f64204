package migration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// lockPatience allows for the connection of a command that has just been killed.
const lockPatience = 5 * time.Second

// takeLock keeps every other command that changes the vhost's migration out, until
// the connection ends. Calling it again checks that the lock is still held.
func takeLock(ctx context.Context, conn *tap.Conn) error {
	locked := func(err error) bool { return errors.Is(err, tap.ErrLocked) }
	err := retry.For(ctx, lockPatience, locked, func() error { return conn.DeclareExclusive(ctx, bridge.SignalQueue) })
	if locked(err) {
		return errors.New("another cutover, apply, replay or untap is running: try again when it has ended")
	}
	return err
}

// Lock is held for some vhosts.
type Lock []*tap.Conn

// TakeLock locks the vhosts, for a command that must not meet a cutover. Without the
// management API there can be none, unless the config is not the one in use.
func TakeLock(ctx context.Context, source config.Source, vhosts ...string) (Lock, error) {
	var lock Lock
	for _, vhost := range vhosts {
		if len(source.Nodes) == 0 {
			break
		}
		conn, err := tap.Dial(ctx, source.Tap(vhost, "lock"))
		switch {
		case err != nil && source.Management == nil:
			continue // such a config has never needed RabbitMQ for this
		case errors.Is(err, tap.ErrRefused):
			continue // the vhost may be only in the file, or of no concern to this user
		case err != nil:
		case source.Management == nil:
			lock, err = append(lock, conn), bridge.CheckJournalFree(ctx, conn)
		default:
			lock, err = append(lock, conn), takeLock(ctx, conn)
		}
		if err != nil {
			lock.Release()
			return nil, fmt.Errorf("vhost %q: %w", vhost, err)
		}
	}
	return lock, nil
}

// Release disconnects.
func (l Lock) Release() {
	for _, conn := range l {
		conn.Close()
	}
}

var errBridgeRunning = errors.New("a bridge is still consuming from " + tap.Durable().Tap + ": stop it first")

// takeLease keeps bridges away too. It allows for one that has just stopped.
func takeLease(ctx context.Context, conn *tap.Conn) error {
	const patience = 2 * time.Second
	return retry.For(ctx, patience, func(err error) bool { return errors.Is(err, errBridgeRunning) }, func() error {
		lease, err := bridge.TakeLease(ctx, conn, tap.Durable())
		if err == nil && lease == "" {
			return errBridgeRunning
		}
		return err
	})
}
