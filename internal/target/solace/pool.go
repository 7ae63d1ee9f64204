package solace

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// publishersPerConn stays below the 256 sessions that Solace allows a connection.
const publishersPerConn = 200

// pool lets publishers share connections. A connection ends with its last publisher.
type pool struct {
	options amqp10.Options
	// attaching lets one publisher in at a time, so that those who come together dial once.
	attaching *semaphore.Weighted

	mu    sync.Mutex
	conns []*sharedConn // those that may take more publishers
}

type sharedConn struct {
	*amqp10.Conn
	users int
}

func newPool(options amqp10.Options) *pool {
	return &pool{options: options, attaching: semaphore.NewWeighted(1)}
}

func (p *pool) publisher(ctx context.Context) (topicside.Publisher, error) {
	if err := p.attaching.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.attaching.Release(1)
	for conn := p.borrow(); conn != nil; conn = p.borrow() {
		publisher, err := p.attach(ctx, conn)
		if err == nil || ctx.Err() != nil {
			return publisher, err
		}
	}
	dialled, err := amqp10.Dial(ctx, p.options)
	if err != nil {
		return nil, dialError(err)
	}
	conn := &sharedConn{Conn: dialled, users: 1}
	p.mu.Lock()
	p.conns = append(p.conns, conn)
	p.mu.Unlock()
	return p.attach(ctx, conn)
}

// attach retires a borrowed connection if it fails, which is how a lost one is noticed.
func (p *pool) attach(ctx context.Context, conn *sharedConn) (topicside.Publisher, error) {
	publisher, err := conn.NewPublisher(ctx)
	if err != nil {
		p.giveBack(conn, true)
		return nil, err
	}
	return &pooledPublisher{Publisher: publisher, giveBack: sync.OnceFunc(func() { p.giveBack(conn, false) })}, nil
}

// borrow returns a connection that has room, or nil.
func (p *pool) borrow() *sharedConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		if conn.users < publishersPerConn {
			conn.users++
			return conn
		}
	}
	return nil
}

func (p *pool) giveBack(conn *sharedConn, retire bool) {
	p.mu.Lock()
	conn.users--
	unused := conn.users == 0
	if retire || unused {
		p.conns = slices.DeleteFunc(p.conns, func(other *sharedConn) bool { return other == conn })
	}
	p.mu.Unlock()
	if unused {
		conn.Close()
	}
}

type pooledPublisher struct {
	topicside.Publisher
	giveBack func()
}

func (p *pooledPublisher) Close() {
	p.Publisher.Close()
	p.giveBack()
}
