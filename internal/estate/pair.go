package estate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
)

// ReadPair reads an earlier export and the source's topology, and plans neither.
// A vhost that the source names may be in only one: it was added or removed.
func ReadPair(ctx context.Context, earlier string, source config.Source, stdin io.Reader) (before, after *amqpside.Topology, err error) {
	if earlier == "-" && source.Definitions == "-" {
		return nil, nil, errors.New("the old and the new definitions cannot both come from standard input")
	}
	before, err = readDefinitions(config.Source{Definitions: earlier, Vhosts: source.Vhosts}, stdin)
	if err != nil {
		return nil, nil, fmt.Errorf("the old topology: %w", err)
	}
	after, err = read(ctx, source, stdin)
	if err != nil {
		return nil, nil, err
	}
	present := slices.Compact(slices.Sorted(slices.Values(append(vhostNames(before), vhostNames(after)...))))
	for _, wanted := range source.Vhosts {
		if !slices.Contains(present, wanted) {
			return nil, nil, fmt.Errorf("neither topology has a vhost %q, only %s", wanted, quoted(present))
		}
	}
	keepVhosts(before, source.Vhosts)
	keepVhosts(after, source.Vhosts)
	return before, after, nil
}
