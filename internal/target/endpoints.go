package target

import "github.com/topicbridge/topicbridge/mapper"

// Twins names a plan's twins.
func Twins(p *mapper.VhostPlan) []string {
	return TwinsWhere(p, func(*mapper.QueuePlan) bool { return true })
}

// TwinsWhere names the twins of the queues for which the condition holds.
func TwinsWhere(p *mapper.VhostPlan, holds func(*mapper.QueuePlan) bool) (twins []string) {
	for i := range p.Queues {
		if q := &p.Queues[i]; q.Mode != mapper.Skip && holds(q) {
			twins = append(twins, q.Endpoint)
		}
	}
	return twins
}

// OwnQueues names the queues that the bridge itself consumes from under a plan.
func OwnQueues(p *mapper.VhostPlan) (names []string) {
	for _, q := range p.OwnQueues() {
		names = append(names, q.Endpoint)
	}
	return names
}

// ReturnQueue lists the name of a plan's return queue, if it has one.
func ReturnQueue(p *mapper.VhostPlan) []string {
	if p.Return == nil {
		return nil
	}
	return []string{p.Return.Endpoint}
}
