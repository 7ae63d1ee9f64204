package estate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
)

// Load reads the config's topology, and plans it.
func Load(ctx context.Context, c *config.Config, stdin io.Reader) (*Estate, error) {
	topology, err := Read(ctx, c.Source, stdin)
	if err != nil {
		return nil, err
	}
	return New(c, topology)
}

// Read reads the source's vhosts from the definitions file if there is one, or else from the management API.
func Read(ctx context.Context, source config.Source, stdin io.Reader) (*amqpside.Topology, error) {
	topology, err := read(ctx, source, stdin)
	if err != nil {
		return nil, err
	}
	for _, wanted := range source.Vhosts {
		if present := vhostNames(topology); !slices.Contains(present, wanted) {
			return nil, fmt.Errorf("%s has no vhost %q, only %s", inputName(source.Definitions), wanted, quoted(present))
		}
	}
	keepVhosts(topology, source.Vhosts)
	return topology, nil
}

// read gives all the vhosts of a file, and only the source's of a broker.
func read(ctx context.Context, source config.Source, stdin io.Reader) (*amqpside.Topology, error) {
	switch {
	case source.Definitions != "":
		return readDefinitions(source, stdin)
	case source.Management != nil:
		return ReadLive(ctx, source)
	default:
		return nil, errors.New(`no topology: give a definitions export with -d FILE, a broker with --url URL, or a config with -c FILE whose source has "definitions" or "management"`)
	}
}

// ReadLive reads the topology from the management API.
func ReadLive(ctx context.Context, source config.Source) (*amqpside.Topology, error) {
	client := management.New(*source.Management)
	defer client.Close()
	return client.Topology(ctx, source.Vhosts)
}
