//go:build e2e

package e2e

import (
	byteorder "encoding/binary"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// errorMeter is a proxy before RabbitMQ that notes each channel error. RabbitMQ logs every one.
type errorMeter struct {
	mu     sync.Mutex
	errors []string
	// eventConnections counts the connections made to the event exchange.
	eventConnections atomic.Int64
}

func meterErrors(t testing.TB, address *string) *errorMeter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	var backend string
	*address = editURL(t, *address, func(u *url.URL) { backend, u.Host = u.Host, listener.Addr().String() })
	m := new(errorMeter)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go m.serve(client, backend)
		}
	}()
	return m
}

func (m *errorMeter) serve(client net.Conn, backend string) {
	defer client.Close()
	server, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, m))
		_ = server.Close()
	}()
	const headerSize, methodFrame, channelClose = 7, 1, 20<<16 | 40
	frames := io.TeeReader(server, client)
	for header := make([]byte, headerSize); ; {
		if _, err := io.ReadFull(frames, header); err != nil {
			return
		}
		payload := make([]byte, byteorder.BigEndian.Uint32(header[3:])+1)
		if _, err := io.ReadFull(frames, payload); err != nil {
			return
		}
		if header[0] == methodFrame && byteorder.BigEndian.Uint32(payload) == channelClose {
			reason := payload[7 : 7+int(payload[6])]
			m.mu.Lock()
			m.errors = append(m.errors, string(reason))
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

// requestMeter is a proxy before an HTTP API that notes each request.
type requestMeter struct {
	mu       sync.Mutex
	requests []meteredRequest
	// denied counts the answers that RabbitMQ logs a warning for.
	denied atomic.Int64
	// intercept, if set, sees each request first, and returns false to fail it.
	intercept atomic.Pointer[func(*http.Request) bool]
}

type meteredRequest struct {
	path string
	at   time.Time
}

func meterRequests(t testing.TB, address *string) *requestMeter {
	m := new(requestMeter)
	*address = editURL(t, *address, func(u *url.URL) {
		forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: u.Scheme, Host: u.Host})
		forward.ErrorLog = log.New(io.Discard, "", 0)
		forward.ModifyResponse = func(r *http.Response) error {
			if r.StatusCode == http.StatusUnauthorized {
				m.denied.Add(1)
			}
			return nil
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			m.mu.Lock()
			m.requests = append(m.requests, meteredRequest{r.URL.Path, time.Now()})
			m.mu.Unlock()
			if intercept := m.intercept.Load(); intercept != nil && !(*intercept)(r) {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			forward.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		u.Host = server.Listener.Addr().String()
	})
	return m
}

func (m *requestMeter) setIntercept(passes func(*http.Request) bool) { m.intercept.Store(&passes) }

func (m *requestMeter) all() []meteredRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// count counts the requests whose paths end so.
func (m *requestMeter) count(suffix string) (n int) {
	for _, r := range m.all() {
		if strings.HasSuffix(r.path, suffix) {
			n++
		}
	}
	return n
}

// awaitMore waits for n more of the requests that count counts.
func (m *requestMeter) awaitMore(t testing.TB, suffix string, n int) {
	t.Helper()
	want := m.count(suffix) + n
	eventually(t, "more requests for "+suffix, func() bool { return m.count(suffix) >= want })
}

// peak returns the most requests that came in any one second.
func (m *requestMeter) peak() (most int) {
	requests, first := m.all(), 0
	for last, r := range requests {
		for r.at.Sub(requests[first].at) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}
