// Package estate reads the topology that a configuration points at, and plans it.
package estate

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Estate is a configuration with its plan.
type Estate struct {
	Config *config.Config
	Plan   *mapper.Plan
	// Unread names the kinds of object that RabbitMQ did not show.
	Unread []string
	// Doubts are where the input left open what the broker holds.
	Doubts []amqpside.Doubt
	// UnusedBlocks describes the config's blocks that match nothing.
	UnusedBlocks []config.Unused
	// Traffic is what audits saw. It is nil unless ReadTraffic was given some.
	Traffic *traffic.Report
}

// New plans a topology.
func New(c *config.Config, topology *amqpside.Topology) (*Estate, error) {
	options, unused := c.Options(topology)
	plan, err := mapper.NewPlan(topology, options)
	if err != nil {
		return nil, err
	}
	return &Estate{Config: c, Plan: plan, Unread: topology.Unread, Doubts: topology.Doubts, UnusedBlocks: unused}, nil
}
