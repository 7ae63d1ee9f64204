package management

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/topicbridge/topicbridge/amqpside"
)

// CreateVhost adds an empty vhost.
func (c *Client) CreateVhost(ctx context.Context, name, description string) error {
	return c.change(ctx, http.MethodPut, path("vhosts", name), map[string]any{"description": description})
}

// DeleteVhost removes a vhost with all that is in it.
func (c *Client) DeleteVhost(ctx context.Context, name string) error {
	return c.change(ctx, http.MethodDelete, path("vhosts", name), struct{}{})
}

// GrantAll gives a user every permission in a vhost.
func (c *Client) GrantAll(ctx context.Context, vhost, user string) error {
	return c.change(ctx, http.MethodPut, path("permissions", vhost, user), map[string]any{"configure": ".*", "write": ".*", "read": ".*"})
}

// SetPolicy adds or replaces a policy.
func (c *Client) SetPolicy(ctx context.Context, vhost string, p amqpside.Policy) error {
	return c.change(ctx, http.MethodPut, path("policies", vhost, p.Name), map[string]any{
		"pattern": p.Pattern, "apply-to": p.ApplyTo, "priority": p.Priority, "definition": p.Definition,
	})
}

func (c *Client) change(ctx context.Context, method, path string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	response, err := c.api.Send(ctx, method, path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	const maxAnswer = 4096
	var answer struct{ Reason string }
	if err = statusError(response); json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer) == nil && !errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%w (%s)", err, answer.Reason)
	}
	return fmt.Errorf("%s %s%s: %w", method, c.options.URL, path, err)
}
