package management

import "context"

// Listener is a port on which the node that answers serves a protocol, such as "amqp", "amqp/ssl" or "http".
type Listener struct {
	Protocol string
	Port     int
}

// Identity tells one broker from another.
type Identity struct {
	Cluster string
	// Listeners is empty for a user without the monitoring tag.
	Listeners []Listener
}

// Identify reads which broker the API belongs to.
func (c *Client) Identify(ctx context.Context) (Identity, error) {
	type overview struct {
		Cluster   string `json:"cluster_name"`
		Node      string
		Listeners []struct {
			Listener
			Node string
		}
	}
	o, err := get[overview](ctx, c, path("overview")+"?columns=cluster_name,node,listeners")
	identity := Identity{Cluster: o.Cluster}
	for _, l := range o.Listeners {
		if l.Node == o.Node {
			identity.Listeners = append(identity.Listeners, l.Listener)
		}
	}
	return identity, err
}
