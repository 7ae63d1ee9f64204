package target

import (
	"cmp"
	"context"

	"github.com/topicbridge/topicbridge/topicside/semp"
)

// defaultUsername stands in for any that the broker does not know.
const defaultUsername = "default"

// ReadUsername reads the client username that a login acts as, and tells which that is.
func ReadUsername(ctx context.Context, client *semp.Client, vpn, login string) (name string, attributes semp.Object, err error) {
	name = cmp.Or(login, defaultUsername)
	attributes, err = client.Get(ctx, ClientUsername.Path(semp.Config, vpn, name))
	if !semp.Is(err, semp.CodeNotFound) {
		return name, attributes, err
	}
	attributes, err = client.Get(ctx, ClientUsername.Path(semp.Config, vpn, defaultUsername))
	return defaultUsername, attributes, err
}
