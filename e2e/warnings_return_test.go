//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

func TestAFailureThatAReconnectionSawMendedIsLoggedWhenItComesBack(t *testing.T) {
	t.Parallel()
	const warning = "cannot follow RabbitMQ's topology"
	w := newWorld(t)
	w.pollInterval = "3s" // so that no poll falls between the reconnection and the second failure
	w.bind("amq.direct", "k", "q", nil)
	var failing atomic.Bool
	w.managementURL = editURL(t, w.managementURL, func(u *url.URL) {
		api := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: u.Scheme, Host: u.Host})
		front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
			if failing.Load() {
				reply.WriteHeader(http.StatusBadGateway)
				return
			}
			api.ServeHTTP(reply, request)
		}))
		t.Cleanup(front.Close)
		u.Host = front.Listener.Addr().String()
	})
	link := proxyURL(t, &w.sourceURL)
	bridge := w.bridge()
	failing.Store(true)
	bridge.awaitLog(warning, 1)

	link.set(down)
	bridge.awaitLog("reconnecting to RabbitMQ", 1)
	failing.Store(false)
	link.set(fair)
	bridge.awaitLog("msg=bridging", 2)
	failing.Store(true)
	bridge.awaitLog(warning, 2)
}
