package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report"
)

// These checks are about what the applications and operators have made of RabbitMQ.

// checkRouting goes by the config's modes, since a change of mode is what mends most of these findings.
func (d *doctor) checkRouting() checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.routing", Claim: "The plan has no error in what a twin gets, or the config waives it", Needed: true,
		Consequence: "Those twins may not get what their queues get.",
	}
	if d.estate == nil {
		return c.Skipped(checkup.NoPlan)
	}
	var faults, fixes []string
	for _, f := range report.New(d.estate, nil).Findings {
		if f.BarsExact && f.Severity == findings.Error && f.Waived == "" {
			faults, fixes = append(faults, fmt.Sprintf("%s in vhost %q (%s)", f.Code, f.Vhost, f.Message)), append(fixes, f.Fix)
		}
	}
	if len(faults) == 0 {
		return c.Passed("")
	}
	return c.Failed(checkup.Some(faults), fixes[0]+" `topicbridge plan` explains each, and a waive block accepts one.")
}

// checkDrift is for a source with both a definitions file and the management API.
func (d *doctor) checkDrift(v *vhost) checkup.Check {
	c := checkup.Check{
		ID: "rabbitmq.drift", Claim: "RabbitMQ routes as the definitions file says", Needed: true,
		Consequence: "Twins miss what the file does not know of, and `status` exits 2.",
	}
	s := v.standing
	if s == nil {
		return c.Skipped(checkup.NoPlan)
	}
	if s.Live == nil {
		return c.Skipped(v.unread)
	}
	switch differences, err := estate.Drift(d.Config, s.Wanted.Plan, s.Plan.VhostPlan, s.Live); {
	case err != nil:
		return c.Skipped(checkup.ObstacleOf(err))
	case len(differences) > 0:
		return c.Failed(checkup.Some(differences), `Export the definitions again, or leave "definitions" out of the source.`)
	default:
		return c.Passed("")
	}
}

func (d *doctor) checkQueueLimit(ctx context.Context, v *vhost) checkup.Check {
	const passing = 3 // an overflow queue, a notice, and a cutover's lock
	c := checkup.Check{
		ID: "rabbitmq.queue-limit", Claim: "The vhost's max-queues leaves room for the bridge's queues", Needed: true,
		Consequence: "The bridge does not start, or stops at the first message that has to wait.",
	}
	if v.standing == nil {
		return c.Skipped(checkup.NoPlan)
	}
	if v.standing.Live == nil {
		return c.Skipped(v.unread)
	}
	client := management.New(*d.source.Management)
	defer client.Close()
	limit, limited, err := client.QueueLimit(ctx, v.name)
	var queues []string
	if limited {
		queues, err = client.QueueNames(ctx, v.name, "")
	}
	if err != nil {
		return c.Skipped(checkup.ObstacleOf(err))
	}
	if !limited {
		return c.Passed("it has no such limit")
	}
	own := d.source.Queues()
	lasting := []string{own.Tap, own.Parked, bridge.LeaseQueues[0]}
	more := passing + len(slices.DeleteFunc(lasting, func(name string) bool { return slices.Contains(queues, name) }))
	observed := fmt.Sprintf("it has %d of its %d queues, and the bridge needs room for %d more", len(queues), limit, more)
	if len(queues)+more > limit {
		return c.Failed(observed, fmt.Sprintf("Raise max-queues to at least %d, with rabbitmqctl set_vhost_limits.", len(queues)+more))
	}
	return c.Passed(observed)
}
