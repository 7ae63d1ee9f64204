package devbroker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
)

var errNoNode = errors.New("no RabbitMQ to run")

// node is one throwaway RabbitMQ: ports and data that outlast the runs of its server.
type node interface {
	// start runs the server. The process lasts as long as the server does.
	start() (*process, error)
	// signal delivers sig to the server that start returned.
	signal(ctx context.Context, server *process, sig signal) error
	// ctl returns a rabbitmqctl command aimed at the node.
	ctl(ctx context.Context, args []string) *exec.Cmd
	// remove kills whatever still runs and deletes the data. Further calls do nothing.
	remove() error
}

// newNode creates a node from the first source that has RabbitMQ. An empty version accepts any
// that is installed.
func newNode(ctx context.Context, version string, s settings, log io.Writer) (node, error) {
	if !canRunNodes {
		return nil, fmt.Errorf("%w on this system: set %s to a running broker, or use WSL", errNoNode, envURL)
	}
	if inst, ok := findInstalled(version); ok {
		return newLocalNode(ctx, inst, s)
	}

	toFetch := cmp.Or(version, defaultVersion)
	inst, condaErr := installFromConda(ctx, toFetch, log)
	if condaErr == nil {
		return newLocalNode(ctx, inst, s)
	}
	container, dockerErr := newDockerNode(ctx, toFetch, s, log)
	if dockerErr == nil {
		return container, nil
	}
	inst, debianErr := installFromDebian(ctx, version, log)
	if debianErr == nil {
		return newLocalNode(ctx, inst, s)
	}

	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%w: install micromamba, Docker or rabbitmq-server, or set %s to a running broker\n%w",
		errNoNode, envURL, errors.Join(
			fmt.Errorf("  conda-forge: %w", condaErr),
			fmt.Errorf("  Docker: %w", dockerErr),
			fmt.Errorf("  Debian: %w", debianErr),
		))
}
