package tap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Right is a kind of permission.
type Right uint8

// The rights. Those on a topic narrow those on a topic exchange, by routing key.
const (
	ConfigureQueue Right = iota + 1
	WriteQueue
	ReadQueue
	// InspectQueue is whatever a passive declare needs on the broker's version.
	InspectQueue
	ConfigureExchange
	WriteExchange
	ReadExchange
	WriteTopic
	ReadTopic
)

// Permission is a right on one queue or exchange.
type Permission struct {
	Right Right
	Name  string
	Key   string // of a topic
}

func (p Permission) String() string {
	switch p.Right {
	case ConfigureQueue:
		return fmt.Sprintf("configure on queue %q", p.Name)
	case WriteQueue:
		return fmt.Sprintf("write on queue %q", p.Name)
	case ReadQueue:
		return fmt.Sprintf("read on queue %q", p.Name)
	case InspectQueue:
		return fmt.Sprintf("a passive declare of queue %q", p.Name)
	case ConfigureExchange:
		return fmt.Sprintf("configure on exchange %q", p.Name)
	case WriteExchange:
		if p.Name == "" {
			return `write on exchange "amq.default"`
		}
		return fmt.Sprintf("write on exchange %q", p.Name)
	case ReadExchange:
		return fmt.Sprintf("read on exchange %q", p.Name)
	case WriteTopic:
		return fmt.Sprintf("write on topic %q of exchange %q", p.Key, p.Name)
	default:
		return fmt.Sprintf("read on topic %q of exchange %q", p.Key, p.Name)
	}
}

// ToBind lists once what it takes to give a queue of the vhost the bindings, or to take them away.
func ToBind(v *amqpside.Vhost, queue string, bindings []amqpside.Binding) (needed []Permission) {
	listed := map[Permission]bool{}
	add := func(p Permission) {
		if !listed[p] {
			listed[p] = true
			needed = append(needed, p)
		}
	}
	for _, b := range bindings {
		add(Permission{Right: WriteQueue, Name: queue})
		add(Permission{Right: ReadExchange, Name: b.Source})
		if x, _ := v.Exchange(b.Source); x.Type == amqpside.Topic {
			add(Permission{Right: ReadTopic, Name: b.Source, Key: b.RoutingKey})
		}
	}
	return needed
}

// nowhere is the name of no queue, exchange or user. The bridge may write
// to it even in a vhost where it only follows the event exchange.
const nowhere = amqpside.ReservedPrefix + "events.nowhere"

// Check returns ErrRefused if the user lacks the permission, and another error if that
// cannot be told. It changes nothing: RabbitMQ checks permissions before anything else, so
// a request that can have no effect still tells whether a real one would be allowed.
// RabbitMQ logs most such requests as errors.
func (c *Conn) Check(ctx context.Context, p Permission) error {
	err := c.try(ctx, p)
	switch {
	case err == nil, errors.Is(err, ErrPrecondition), errors.Is(err, ErrNotFound), errors.Is(err, ErrLocked):
		return nil
	case !errors.Is(err, ErrRefused):
		return fmt.Errorf("cannot tell whether the user has %s: %w", p, err)
	case p.Right == InspectQueue:
		return err
	default:
		return fmt.Errorf("the user lacks %s: %w", p, err)
	}
}

func (c *Conn) try(ctx context.Context, p Permission) error {
	const notAName = 1
	switch p.Right {
	case ConfigureQueue:
		return c.call(ctx, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(p.Name, true, false, false, false, amqp.Table{"x-dead-letter-exchange": notAName})
			return err
		})
	case WriteQueue:
		err := c.unbindNothing(ctx, p.Name, nowhere, "")
		if refusedKind(err) == "exchange" { // the queue comes first
			return nil
		}
		return err
	case ReadQueue:
		return c.onOwnChannel(ctx, func(ch *amqp.Channel) error {
			_, err := ch.Consume(p.Name, consumerTag, false, false, false, false, amqp.Table{"x-priority": "not a number"})
			return err
		})
	case InspectQueue:
		_, err := c.Inspect(ctx, p.Name)
		return err
	case ConfigureExchange:
		return c.call(ctx, func(ch *amqp.Channel) error {
			return ch.ExchangeDeclare(p.Name, string(amqpside.Fanout), true, false, true, false, amqp.Table{"alternate-exchange": notAName})
		})
	case WriteExchange:
		err := c.publishNothing(ctx, p.Name, nowhere, amqp.Publishing{Expiration: "not a number"})
		if refusedKind(err) == "topic" {
			return nil
		}
		return err
	case WriteTopic:
		return c.tryWriteTopic(ctx, p)
	default:
		return c.tryRead(ctx, p)
	}
}

func (c *Conn) tryRead(ctx context.Context, p Permission) error {
	err := c.unbindNothing(ctx, nowhere, p.Name, p.Key)
	switch kind := refusedKind(err); {
	case kind == "queue":
		return fmt.Errorf("asking takes write on queue %q, which need not exist", nowhere)
	case kind == "topic" && p.Right == ReadExchange:
		return nil
	default:
		return err
	}
}

// tryWriteTopic gives another's name, which is the only fault that RabbitMQ 4 finds after
// it has checked the key. A user with the tag impersonator would get past that.
func (c *Conn) tryWriteTopic(ctx context.Context, p Permission) error {
	forged := amqp.Publishing{UserId: nowhere}
	switch err := c.publishNothing(ctx, "", nowhere, forged); {
	case errors.Is(err, ErrPrecondition):
		return c.publishNothing(ctx, p.Name, p.Key, forged)
	case err == nil:
		return errors.New("with the tag impersonator, asking would route a message")
	case errors.Is(err, ErrRefused):
		return errors.New("asking takes write on amq.default")
	default:
		return err
	}
}

// unbindNothing must be given a queue or an exchange that does not exist.
func (c *Conn) unbindNothing(ctx context.Context, queue, exchange, key string) error {
	return c.call(ctx, func(ch *amqp.Channel) error { return ch.QueueUnbind(queue, key, exchange, nil) })
}

// publishNothing sends a faulty message, and for safety in a transaction that it never commits.
func (c *Conn) publishNothing(ctx context.Context, exchange, key string, m amqp.Publishing) error {
	// A request that crossed the refusal could cost the connection, so none follows for a while.
	const refusalTime = time.Second
	return c.onOwnChannel(ctx, func(ch *amqp.Channel) error {
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		if err := ch.Tx(); err != nil {
			return err
		}
		if err := ch.Publish(exchange, key, false, false, m); err != nil {
			return err
		}
		var reason *amqp.Error
		select {
		case reason = <-closed:
		case <-time.After(refusalTime):
			if err := ch.TxRollback(); !ch.IsClosed() {
				return err
			}
			reason = <-closed
		}
		return cmp.Or(reason, amqp.ErrClosed)
	})
}

func (c *Conn) onOwnChannel(ctx context.Context, request func(*amqp.Channel) error) error {
	return c.bounded(ctx, func() error {
		ch, err := c.conn.Channel()
		if err != nil {
			return err
		}
		defer ch.Close()
		return request(ch)
	})
}

var refusedObject = regexp.MustCompile(`^access refused \(ACCESS_REFUSED - (?:\w+ )?access to (queue|exchange|topic) '`)

// refusedKind tells which of a request's objects RabbitMQ has refused, if it says.
func refusedKind(err error) string {
	if !errors.Is(err, ErrRefused) {
		return ""
	}
	if match := refusedObject.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}
