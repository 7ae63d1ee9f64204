package estate

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/drift"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Drift describes how the live vhost differs from the config's plan for it.
func Drift(c *config.Config, configured, inEffect *mapper.VhostPlan, live *amqpside.Vhost) ([]string, error) {
	onBroker, err := New(c, &amqpside.Topology{Vhosts: []amqpside.Vhost{*live}})
	if err != nil {
		return nil, err
	}
	return drift.Find(configured, onBroker.Plan.Vhosts[0], inEffect), nil
}
