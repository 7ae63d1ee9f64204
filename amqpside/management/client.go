// Package management reads a topology from RabbitMQ's management HTTP API, which
// needs only the management tag. The calls that set up and delete a vhost are its
// only writes, and need an administrator.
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
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/httpapi"
	"github.com/topicbridge/topicbridge/internal/recent"
)

const (
	// requestTimeout leaves a busy broker time to list its bindings, which it cannot page.
	requestTimeout = 2 * time.Minute
	pageSize       = 500 // the most the API allows
	listAttempts   = 5
	// sideBySide is how many vhosts are read at once.
	sideBySide = 4
)

// The answers that callers tell apart.
var (
	ErrDenied   = errors.New("access denied")
	ErrNotFound = errors.New("not found")
)

var errNotJSON = errors.New("the answer is not the JSON of RabbitMQ's management API")

// Options locate the API.
type Options struct {
	URL                string // without credentials
	Username, Password string
	TLS                *tls.Config
}

// Client calls the API. It is safe for concurrent use.
type Client struct {
	options Options
	api     *httpapi.Client
	broker  recent.Value[broker]
	// keepsSlashes is set once %2F is known to reach the API as it is.
	keepsSlashes atomic.Bool
}

// New returns a client. It does not connect yet.
func New(o Options) *Client {
	o.URL = strings.TrimSuffix(strings.TrimSuffix(o.URL, "/"), "/api")
	api := httpapi.New(httpapi.Options{Name: "the management API", URL: o.URL, Username: o.Username, Password: o.Password, TLS: o.TLS, Timeout: requestTimeout})
	return &Client{options: o, api: api}
}

// Close drops idle connections.
func (c *Client) Close() { c.api.Close() }

func path(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return "/api/" + strings.Join(parts, "/")
}

func statusError(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return ErrDenied
	case http.StatusNotFound:
		return ErrNotFound
	default:
		return errors.New(response.Status)
	}
}

func get[T any](ctx context.Context, c *Client, path string) (result T, err error) {
	response, err := c.api.Send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()

	switch {
	case response.StatusCode == http.StatusNotFound:
		err = c.whyNotFound(ctx, path)
	case response.StatusCode != http.StatusOK:
		err = statusError(response)
	case json.NewDecoder(io.LimitReader(response.Body, amqpside.MaxInputSize)).Decode(&result) != nil:
		err = errNotJSON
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

// unmarshalColumns takes the empty list that the API gives for an object with none of the columns asked for.
func unmarshalColumns[T any](text []byte, object *T) error {
	if string(text) == "[]" {
		return nil
	}
	return json.Unmarshal(text, object)
}
