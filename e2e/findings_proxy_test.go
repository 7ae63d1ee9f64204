//go:build e2e

package e2e

import (
	"bytes"
	byteorder "encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
)

// rabbitMQ43 is a proxy that makes the test broker announce 4.3, and refuse what that release does.
type rabbitMQ43 struct {
	realVersion string
	mu          sync.Mutex // also keeps the frames to clients whole
	refused     []string
}

// upgradeTo43 has the world's commands connect through such a proxy.
func (w *world) upgradeTo43() *rabbitMQ43 {
	r := &rabbitMQ43{realVersion: w.broker.Version}
	interpose(w.t, &w.sourceURL, r.relay)
	return r
}

func (r *rabbitMQ43) relay(client, server net.Conn) {
	go r.answer(client, server)
	_, err := io.CopyN(server, client, protocolHeader091)
	for err == nil {
		var f frame091
		if f, err = readFrame091(client); err != nil {
			return
		}
		if what, reply := judgeAs43(f); what != "" {
			r.refuse(client, what, reply)
			_, _ = readFrame091(client) // close-ok, or the end
			return
		}
		_, err = server.Write(f)
	}
}

func (r *rabbitMQ43) answer(client, server net.Conn) {
	defer client.Close()
	for f, err := readFrame091(server); err == nil; f, err = readFrame091(server) {
		if _, is := f.arguments(connectionStart); is {
			sameLength := "4.3." + strings.Repeat("5", len(r.realVersion)-len("4.3."))
			f = bytes.ReplaceAll(f, []byte(r.realVersion), []byte(sameLength))
		}
		r.mu.Lock()
		_, _ = client.Write(f) // relay notices a client that has gone
		r.mu.Unlock()
	}
}

// refuse closes the whole connection, as RabbitMQ does for a transient queue.
func (r *rabbitMQ43) refuse(client net.Conn, what, reply string) {
	const internalError = 541
	method := byteorder.BigEndian.AppendUint16([]byte(connectionClose), internalError)
	method = slices.Concat(method, []byte{byte(len(reply))}, []byte(reply), make([]byte, 4))
	header := byteorder.BigEndian.AppendUint32([]byte{methodFrame091, 0, 0}, uint32(len(method)))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = append(r.refused, what)
	_, _ = client.Write(slices.Concat(header, method, []byte{frameEnd091})) // it is closed next anyway
}

func (r *rabbitMQ43) assertRefused(t testing.TB, want ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.refused, want) {
		t.Errorf("RabbitMQ 4.3 refused %q, want %q", r.refused, want)
	}
}

// judgeAs43 tells what is wrong with a request and how RabbitMQ puts it, or returns "".
func judgeAs43(f frame091) (what, reply string) {
	const ticket, passive, durable, exclusive = 2, 1, 2, 4
	if arguments, is := f.arguments(queueDeclare); is {
		name, rest := cutShortString(arguments[ticket:])
		if rest[0]&(passive|durable|exclusive) == 0 {
			return "queue " + name + " is transient", "INTERNAL_ERROR - Feature `transient_nonexcl_queues` is deprecated."
		}
		if bytes.Contains(rest, []byte("x-queue-mode")) {
			return "queue " + name + " has a mode", "invalid arg 'x-queue-mode'"
		}
	}
	for _, method := range []string{queueBind, exchangeBind} {
		if arguments, is := f.arguments(method); is {
			_, rest := cutShortString(arguments[ticket:])
			_, rest = cutShortString(rest)
			if key, _ := cutShortString(rest); strings.Count(key, "#") > 2 {
				return "key " + key, "too many wildcards"
			}
		}
	}
	return "", ""
}
