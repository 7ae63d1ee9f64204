// Package semp is a client of Solace's management API, SEMP v2.
package semp

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/topicbridge/topicbridge/internal/httpapi"
)

const (
	// DefaultRate is the requests a second that Solace's own tools keep to.
	DefaultRate = 10

	root           = "/SEMP/v2"
	requestTimeout = 30 * time.Second
	maxAttempts    = 6
	// maxAttemptsAtBoot waits about half a minute for a spool that is starting.
	maxAttemptsAtBoot = 14
	longestPause      = 3200 * time.Millisecond
	firstRetry        = 200 * time.Millisecond
	maxRetryAfter     = 30 * time.Second
	maxResponse       = 16 << 20
	// sandboxServer is the Server header of the sandbox, which needs no sparing.
	sandboxServer = "topicbridge-sandbox"
)

// Options locate the API.
type Options struct {
	URL                string // without credentials
	Username, Password string
	TLS                *tls.Config
	// Rate limits the requests a second. Zero means DefaultRate, or no limit for the sandbox.
	// A process's clients of one broker share one limit, the lowest that any was given.
	Rate float64
}

// Client calls the API. It is safe for concurrent use.
type Client struct {
	options Options
	api     *httpapi.Client
	limit   *brokerLimit
}

// New returns a client. It does not connect yet.
func New(o Options) *Client {
	o.URL, _, _ = strings.Cut(strings.TrimSuffix(o.URL, "/"), "/SEMP")
	limit := limitOf(o.URL)
	limit.admit(o.Rate)
	api := httpapi.New(httpapi.Options{Name: "SEMP", URL: o.URL, Username: o.Username, Password: o.Password, TLS: o.TLS, Timeout: requestTimeout})
	return &Client{options: o, api: api, limit: limit}
}

// Close drops idle connections.
func (c *Client) Close() { c.api.Close() }

// URL is where the client sends its requests for a path.
func (c *Client) URL(path Path) string { return c.options.URL + root + string(path) }

// envelope is the shape of every answer.
type envelope struct {
	Data        json.RawMessage
	Collections json.RawMessage
	Meta        struct {
		ResponseCode int
		Error        *Error
		Paging       struct{ CursorQuery, NextPageURI string }
	}
}

// call sends a request, and again after failures that pass.
func (c *Client) call(ctx context.Context, method, path string, body Object) (*envelope, error) {
	for attempt, pause := 1, firstRetry; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		if err := c.limit.limiter.Wait(ctx); err != nil {
			return nil, errors.Join(ctx.Err(), err)
		}
		answer, err := c.callOnce(ctx, method, path, body)
		if err == nil || attempt >= attemptsFor(err) {
			return answer, err
		}
		wait := pause/2 + rand.N(pause)
		if refusal, ok := errors.AsType[*Error](err); ok {
			wait = max(wait, min(refusal.retryAfter, maxRetryAfter))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// attemptsFor tells how often in all to send a request that fails in this way.
func attemptsFor(err error) int {
	dropped := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
	switch {
	case Is(err, codeSpoolStarting):
		return maxAttemptsAtBoot
	case dropped || IsUnavailable(err):
		return maxAttempts
	}
	return 1
}

func (c *Client) callOnce(ctx context.Context, method, path string, body Object) (*envelope, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	response, err := c.api.Send(ctx, method, root+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("Server") == sandboxServer {
		c.limit.noteSandbox()
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, fmt.Errorf("reading from SEMP at %s: %w", c.options.URL, err)
	}
	recordReply(ctx, Reply{Method: method, Path: path, Status: response.StatusCode, Body: text})
	return c.interpret(response, text)
}

func (c *Client) interpret(response *http.Response, text []byte) (*envelope, error) {
	answer := new(envelope)
	isSEMP := json.Unmarshal(text, answer) == nil && answer.Meta.ResponseCode != 0
	if response.StatusCode == http.StatusOK && isSEMP && answer.Meta.Error == nil {
		return answer, nil
	}
	refusal := answer.Meta.Error
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		refusal = &Error{Code: CodeUnauthorized, Description: fmt.Sprintf("%s refused user %q: check the username and password", c.options.URL, c.options.Username)}
	case refusal == nil:
		refusal = &Error{Description: fmt.Sprintf("%s answered %q, and not as SEMP v2 does", c.options.URL, response.Status)}
	}
	refusal.httpStatus = response.StatusCode
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	refusal.retryAfter = time.Duration(seconds) * time.Second
	return nil, refusal
}
