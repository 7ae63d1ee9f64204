//go:build e2e

package e2e

import (
	"io"
	"log"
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
