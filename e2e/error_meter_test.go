//go:build e2e

package e2e

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// errorMeter is a proxy before RabbitMQ that notes each channel error. RabbitMQ logs every one.
type errorMeter struct {
	mu     sync.Mutex
	errors []string
	// eventConnections counts the connections made to the event exchange.
	eventConnections atomic.Int64
}

func meterErrors(t testing.TB, address *string) *errorMeter {
	m := new(errorMeter)
	interpose(t, address, m.relay)
	return m
}

func (m *errorMeter) relay(client, server net.Conn) {
	const replyCode = 2
	go forward(server, io.TeeReader(client, m))
	frames := io.TeeReader(server, client)
	for f, err := readFrame091(frames); err == nil; f, err = readFrame091(frames) {
		if arguments, closes := f.arguments(channelClose); closes {
			reason, _ := cutShortString(arguments[replyCode:])
			m.mu.Lock()
			m.errors = append(m.errors, reason)
			m.mu.Unlock()
		}
	}
}

// Write is given what clients send, which starts with their names.
func (m *errorMeter) Write(sent []byte) (int, error) {
	m.eventConnections.Add(int64(strings.Count(string(sent), "topicbridge events")))
	return len(sent), nil
}

// take returns the errors since it was last called.
func (m *errorMeter) take() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.errors
	m.errors = nil
	return taken
}

// The tests that use the meter expect it to stay empty.
func TestTheErrorMeterSeesAChannelError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	logged := meterErrors(t, &w.sourceURL)
	conn, err := amqp.Dial(w.sourceURL)
	check(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	check(t, err)
	if _, err := channel.QueueDeclarePassive("missing", true, false, false, false, nil); err == nil {
		t.Fatal("the queue exists")
	}
	var seen []string
	eventually(t, "the error", func() bool {
		seen = logged.take()
		return len(seen) > 0
	})
	if len(seen) != 1 || !strings.HasPrefix(seen[0], "NOT_FOUND - no queue 'missing'") {
		t.Errorf("the meter saw %q", seen)
	}
}
