// Package management reads a topology from RabbitMQ's management HTTP API. It
// changes nothing, and needs only the management tag.
package management

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

const (
	// requestTimeout leaves a busy broker time to list its bindings, which it cannot page.
	requestTimeout = 2 * time.Minute
	pageSize       = 500 // the most the API allows
	listAttempts   = 5
)

// The answers that callers tell apart.
var (
	ErrDenied   = errors.New("access denied")
	ErrNotFound = errors.New("not found")
)

// Options locate the API.
type Options struct {
	URL                string // without credentials
	Username, Password string
	TLS                *tls.Config
}

// Client calls the API.
type Client struct {
	options Options
	http    *http.Client
}

// New returns a client. It does not connect yet.
func New(o Options) *Client {
	o.URL = strings.TrimSuffix(strings.TrimSuffix(o.URL, "/"), "/api")
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: o.TLS, TLSHandshakeTimeout: 10 * time.Second}
	return &Client{options: o, http: &http.Client{Transport: transport, Timeout: requestTimeout}}
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func path(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return "/api/" + strings.Join(parts, "/")
}

func get[T any](ctx context.Context, c *Client, path string) (result T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.options.URL+path, nil)
	if err != nil {
		return result, err
	}
	request.SetBasicAuth(c.options.Username, c.options.Password)
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return result, fmt.Errorf("cannot reach the management API at %s: %w", c.options.URL, err)
	}
	defer response.Body.Close()

	switch response.StatusCode {
	case http.StatusOK:
		if json.NewDecoder(io.LimitReader(response.Body, amqpside.MaxInputSize)).Decode(&result) != nil {
			err = errors.New("the answer is not the JSON of RabbitMQ's management API")
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		err = ErrDenied
	case http.StatusNotFound:
		err = ErrNotFound
	default:
		err = errors.New(response.Status)
	}
	if err != nil {
		err = fmt.Errorf("GET %s%s: %w", c.options.URL, path, err)
	}
	return result, err
}

type page[T any] struct {
	Items []T
	Pages int `json:"page_count"`
	Total int `json:"total_count"`
}

// list reads every page of a list. A deletion between two pages would hide an
// item, so it starts again when the total changes.
func list[T any](ctx context.Context, c *Client, path, query string) ([]T, error) {
attempts:
	for range listAttempts {
		var all page[T]
		for n := 1; n == 1 || n <= all.Pages; n++ {
			p, err := get[page[T]](ctx, c, fmt.Sprintf("%s?%s&sort=name&page=%d&page_size=%d", path, query, n, pageSize))
			if n > 1 && (err != nil || p.Total != all.Total) && ctx.Err() == nil {
				continue attempts
			}
			if err != nil {
				return nil, err
			}
			all = page[T]{append(all.Items, p.Items...), p.Pages, p.Total}
		}
		return all.Items, nil
	}
	// A list that never rests is read in one piece.
	return get[[]T](ctx, c, path+"?"+query)
}
