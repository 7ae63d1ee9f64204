package bridge

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// deployment is the twins as they were last read, by name, orphans included.
// One that has been published never changes.
type deployment struct {
	endpoints map[string]topicside.Endpoint
	// lost marks those that are missing, or would drop a message unannounced.
	lost map[string]bool
	// unread holds those that are there, but whose subscriptions are not known yet.
	unread map[string]bool
	// listeners are the endpoints that can be reached only by topic. They are known only while any twin is unread.
	listeners []topicside.Endpoint
}

func newDeployment() *deployment {
	return &deployment{endpoints: map[string]topicside.Endpoint{}, lost: map[string]bool{}, unread: map[string]bool{}}
}

func (d *deployment) clone() *deployment {
	return &deployment{endpoints: maps.Clone(d.endpoints), lost: maps.Clone(d.lost), unread: maps.Clone(d.unread), listeners: d.listeners}
}

// partial reports whether a topic could reach other twins than it seems to.
func (d *deployment) partial() bool { return len(d.unread) > 0 }

func (d *deployment) note(state *target.State) {
	for i, q := range state.Plan.Queues {
		if q.Mode == mapper.Skip || state.Read[i] == target.NotRead {
			continue
		}
		d.lost[q.Endpoint] = state.Lost[i]
		if _, known := d.endpoints[q.Endpoint]; state.Read[i] == target.Whole || state.Lost[i] {
			d.set(q.Endpoint, state.Endpoints[i])
		} else if !known {
			d.unread[q.Endpoint] = true
		}
	}
}

// assume is for a target that cannot be read.
func (d *deployment) assume(p *mapper.VhostPlan) {
	for _, q := range p.Queues {
		if q.Mode != mapper.Skip {
			d.endpoints[q.Endpoint], d.lost[q.Endpoint] = q.Twin(), false
		}
	}
}

func (d *deployment) set(twin string, endpoint topicside.Endpoint) {
	d.endpoints[twin] = endpoint
	delete(d.unread, twin)
}

// forget has the twin read at the next refresh.
func (d *deployment) forget(twin string) {
	delete(d.endpoints, twin)
	delete(d.unread, twin)
}

// unknown names the plan's twins that have been neither read nor listed.
func (d *deployment) unknown(p *mapper.VhostPlan) []string {
	return target.TwinsWhere(p, func(q *mapper.QueuePlan) bool {
		_, known := d.endpoints[q.Endpoint]
		return !known && !d.unread[q.Endpoint]
	})
}

// amiss names the plan's twins that were last read as lost, or with other subscriptions or another selector than it gives them.
func (d *deployment) amiss(p *mapper.VhostPlan) []string {
	return target.TwinsWhere(p, func(q *mapper.QueuePlan) bool {
		endpoint, known := d.endpoints[q.Endpoint]
		planned := q.Twin()
		planned.Subscriptions = slices.Sorted(slices.Values(planned.Subscriptions))
		return known && (d.lost[q.Endpoint] || !sameEndpoint(endpoint, planned))
	})
}

func sameEndpoint(a, b topicside.Endpoint) bool {
	return slices.Equal(a.Subscriptions, b.Subscriptions) && a.Selector == b.Selector
}

// endpointsOf names the plan's twins and the bridge's own queues.
func endpointsOf(p *journal.Plan) []string {
	return append(target.Twins(p.VhostPlan), target.OwnQueues(p.VhostPlan)...)
}
