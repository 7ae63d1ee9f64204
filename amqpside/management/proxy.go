package management

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// errDecodedSlash is no ErrNotFound, which callers take to mean that a queue has been deleted.
var errDecodedSlash = errors.New("a proxy before the management API decodes %2F, so no name with a slash, such as the vhost \"/\", can be looked up: " +
	"have it pass paths on unchanged, or go past it")

// whyNotFound tells a missing object from one whose name a proxy has taken apart.
func (c *Client) whyNotFound(ctx context.Context, path string) error {
	if !strings.Contains(path, "%2F") || c.keepsSlashes.Load() {
		return ErrNotFound
	}
	// RabbitMQ has nothing at this path, unless it gets it decoded.
	response, err := c.api.Send(ctx, http.MethodGet, "/api%2Fwhoami", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return errDecodedSlash
	}
	c.keepsSlashes.Store(response.StatusCode == http.StatusNotFound)
	return ErrNotFound
}
