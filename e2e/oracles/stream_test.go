//go:build e2e

package oracles

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

const (
	streamAddress = "/queues/messages"
	filterName    = "sql-filter"
	filterCode    = 0x120
	// endProperty is on the stream's last message alone, which every filter is made to pass.
	endProperty = "oracle_end"
	patience    = 4 * time.Minute
)

// errIgnored stands for a filter that RabbitMQ cannot parse. It attaches all the same, and delivers everything.
var errIgnored = errors.New("RabbitMQ ignores the filter")

// stream holds messages on RabbitMQ, to be read through one filter after another.
type stream struct {
	conn   *amqp.Conn
	length int
}

// newStream stores a message for each set of application properties.
func newStream(t *testing.T, messages []map[string]any) *stream {
	ctx := t.Context()
	broker := devbroker.StartFor(t, devbroker.Options{Log: os.Stderr})
	broker.NeedVersion(t, 4, 2) // for SQL filters
	vhost := "oracle-" + rand.Text()[:10]
	check(t, broker.CreateVhost(ctx, vhost))
	t.Cleanup(func() { check(t, broker.DeleteVhost(context.Background(), vhost)) })
	_, err := broker.API(ctx, http.MethodPut, "/api/queues/"+vhost+"/messages", []byte(`{"durable":true,"arguments":{"x-queue-type":"stream"}}`))
	check(t, err)

	conn, err := amqp.Dial(ctx, broker.URL, &amqp.ConnOptions{HostName: "vhost:" + vhost})
	check(t, err)
	t.Cleanup(func() { check(t, conn.Close()) })
	session, err := conn.NewSession(ctx, nil)
	check(t, err)
	sender, err := session.NewSender(ctx, streamAddress, nil)
	check(t, err)
	var receipts []amqp.SendReceipt
	for i, properties := range append(messages, map[string]any{endProperty: true}) {
		receipt, err := sender.SendWithReceipt(ctx, &amqp.Message{ApplicationProperties: properties, Value: int64(i)}, nil)
		check(t, err)
		receipts = append(receipts, receipt)
	}
	for i, receipt := range receipts {
		state, err := receipt.Wait(ctx)
		check(t, err)
		if _, accepted := state.(*amqp.StateAccepted); !accepted {
			t.Fatalf("message %d: the outcome is %#v", i, state)
		}
	}
	return &stream{conn: conn, length: len(messages)}
}

// selected returns the indexes of the messages that RabbitMQ passes.
func (s *stream) selected(ctx context.Context, selector string) (indexes []int, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	session, err := s.conn.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()
	receiver, err := session.NewReceiver(ctx, streamAddress, &amqp.ReceiverOptions{
		Credit:                    int32(s.length + 1),
		RequestedSenderSettleMode: amqp.SenderSettleModeSettled.Ptr(),
		Filters: []amqp.LinkFilter{
			amqp.NewLinkFilter("rabbitmq:stream-offset-spec", 0, "first"),
			amqp.NewLinkFilter(filterName, filterCode, fmt.Sprintf("(%s) OR %s = TRUE", selector, endProperty)),
		},
	})
	if err != nil {
		return nil, err
	}
	if receiver.LinkSourceFilterValue(filterName) == nil {
		return nil, errIgnored
	}
	for {
		m, err := receiver.Receive(ctx, nil)
		if err != nil {
			return nil, err
		}
		index, numbered := m.Value.(int64)
		if !numbered {
			return nil, fmt.Errorf("a message has the body %v", m.Value)
		}
		if int(index) == s.length {
			return indexes, nil
		}
		indexes = append(indexes, int(index))
	}
}
