package settings

import "github.com/topicbridge/topicbridge/mapper"

// DeadLetterReceivers names, by queue, all the others that its dead letters may reach on
// RabbitMQ, whether or not its twin can do the same.
func DeadLetterReceivers(p *mapper.VhostPlan) map[string][]string {
	return newDeadLetterGraph(p).receivers
}
