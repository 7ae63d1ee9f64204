// Package httpapi sends requests to a broker's JSON API, with basic authentication.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	handshakeTimeout = 10 * time.Second
	// idleConnections spares vhosts that share a client a handshake at each poll.
	idleConnections = 16
)

// Options locate an API.
type Options struct {
	// Name is what errors call it.
	Name               string
	URL                string // without credentials
	Username, Password string
	TLS                *tls.Config
	// Timeout bounds a request, with the reading of its answer.
	Timeout time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	http    *http.Client
}

// New returns a client. It does not connect yet.
func New(o Options) *Client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: o.TLS, TLSHandshakeTimeout: handshakeTimeout, MaxIdleConnsPerHost: idleConnections,
	}
	return &Client{options: o, http: &http.Client{Transport: transport, Timeout: o.Timeout}}
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Send returns the answer whatever its status. body is JSON, or nil.
func (c *Client) Send(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.options.URL+path, body)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(c.options.Username, c.options.Password)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s at %s: %w", c.options.Name, c.options.URL, err)
	}
	return response, nil
}
