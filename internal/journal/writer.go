package journal

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// Over writes records over a connection. A process that loses its lease or its
// lock with that connection can then write nothing more.
func Over(conn *tap.Conn) Writer { return connWriter{conn} }

// connWriter lets each call finish, since cancelling one cuts the connection.
type connWriter struct{ conn *tap.Conn }

func (w connWriter) Create(ctx context.Context, name string, record amqpside.Table) error {
	err := w.conn.StoreRecord(context.WithoutCancel(ctx), name, record)
	if errors.Is(err, tap.ErrPrecondition) {
		return ErrConflict
	}
	return err
}

func (w connWriter) Delete(ctx context.Context, name string) error {
	return w.conn.DeleteRecord(context.WithoutCancel(ctx), name)
}

func (w connWriter) Has(ctx context.Context, name string) (bool, error) {
	return w.conn.HasRecord(context.WithoutCancel(ctx), name)
}
