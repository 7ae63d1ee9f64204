package management

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Connection is a client's connection.
type Connection struct {
	Name       string // the two ends
	User       string
	Properties struct {
		Name string `json:"connection_name"`
	} `json:"client_properties"`
}

// Connections lists a vhost's connections. It needs the monitoring tag, without
// which RabbitMQ would silently show the user's own alone.
func (c *Client) Connections(ctx context.Context, vhost string) ([]Connection, error) {
	me, err := get[struct{ Tags json.RawMessage }](ctx, c, path("whoami"))
	if err != nil {
		return nil, err
	}
	if tags := string(me.Tags); !strings.Contains(tags, "monitoring") && !strings.Contains(tags, "administrator") {
		return nil, fmt.Errorf("user %q needs the monitoring tag to see who is connected", c.options.Username)
	}
	return get[[]Connection](ctx, c, path("vhosts", vhost, "connections"))
}
