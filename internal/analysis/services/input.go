package services

import (
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/mapper"
)

// Input is all that is known of an estate.
type Input struct {
	Vhosts []Vhost
	Names  Names
	// Findings are those of the vhosts' Goal, with their waivers.
	Findings []findings.Finding
	// CompetingBridges is set if several bridges share the tap.
	CompetingBridges bool
	// Unobserved says what RabbitMQ did not show, a sentence each.
	Unobserved []string
}

// Names is the config's say in what a service is.
type Names interface {
	// ServiceOfClient returns "" if the config does not name the client.
	ServiceOfClient(vhost, user string, connectionNames ...string) string
	ServicesOfQueue(vhost, queue string) []string
	// ServiceNames lists all that the config has for the vhost.
	ServiceNames(vhost string) []string
}

// Vhost is what is known of one vhost.
type Vhost struct {
	// Goal is the plan as it would be with every twinned queue moved.
	Goal *mapper.VhostPlan
	// Verdicts are those of Goal, by queue.
	Verdicts map[string]prover.Verdict
	// Stages holds the journal's, by queue. It is nil if no journal was read.
	Stages map[string]Stage
	// Usage holds RabbitMQ's queues by name. It is nil if they were not observed.
	Usage map[string]Usage
	// Traffic is nil if the vhost was not audited.
	Traffic *traffic.Vhost
}

// Stage is where a queue stands by the journal. The zero value is unknown.
type Stage struct {
	Name string
	Mode mapper.Mode
	// Halfway is set between two modes, where a cutover runs or was killed.
	Halfway bool
}

// Usage is what RabbitMQ shows of a queue.
type Usage struct {
	Load
	// Clients has an entry for each consumer that could be identified.
	Clients []traffic.Client
	// Private is set if the queue goes with its client.
	Private bool
	// Untouched is set if RabbitMQ counts messages, and has counted none in or out.
	Untouched bool
}

// Load is how busy a queue is on RabbitMQ. What was not observed is nil.
type Load struct {
	// Consumers leaves out the bridge's own.
	Consumers *int `json:"consumers"`
	Backlog   *int `json:"backlog"`
	// RateIn and RateOut are in messages a second.
	RateIn  *float64 `json:"rate_in"`
	RateOut *float64 `json:"rate_out"`
}
