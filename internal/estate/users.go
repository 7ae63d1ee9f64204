package estate

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
)

// Users maps the users of a vhost, other than the bridge's own login on the target.
func (e *Estate) Users(p *mapper.VhostPlan) ([]access.User, []findings.Finding) {
	var neighbours []access.Tenant
	for _, other := range e.Plan.Vhosts {
		if slices.Contains(p.Neighbours, other.Name) {
			neighbours = append(neighbours, e.tenant(other))
		}
	}
	return access.Map(e.tenant(p), neighbours...)
}

func (e *Estate) tenant(p *mapper.VhostPlan) access.Tenant {
	tenant := access.Tenant{Plan: p}
	if t := e.Config.Target(p.Name); t != nil {
		for _, node := range t.AMQP.Nodes {
			tenant.Bridge = append(tenant.Bridge, node.Username)
		}
	}
	return tenant
}
