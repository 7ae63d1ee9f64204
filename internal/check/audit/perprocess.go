package audit

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/frameworks"
)

// isPerProcess reports whether a queue that the plan lacks is a framework's, for one process.
// AMQP does not tell a queue's lifetime, so without the management API the name has to do.
func isPerProcess(ctx context.Context, source config.Source, vhost, name string) bool {
	if !frameworks.NamedPerProcess(name) {
		return false
	}
	if source.Management == nil {
		return true
	}
	api := management.New(*source.Management)
	defer api.Close()
	queue, err := api.QueueLifetime(ctx, vhost, name)
	if err != nil {
		return errors.Is(err, management.ErrNotFound) // it has gone with its process
	}
	return frameworks.PerProcess(queue) != nil
}
