package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/refusals"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// check tells why the vhosts cannot be served with these options.
func (o *Options) check(plans []*mapper.VhostPlan) error {
	vhostAt := map[string]*mapper.VhostPlan{}
	for _, p := range plans {
		if err := CheckModes(p, o.queues()); err != nil {
			return err
		}
		t := o.Open(p.Name)
		nodes := t.Address().Nodes
		t.Close()
		if len(nodes) == 0 {
			return fmt.Errorf(`vhost %q has no target with "urls": give it one, or leave it out of the source's "vhosts"`, p.Name)
		}
		if other := vhostAt[nodes[0]]; other != nil && other.VPN != p.VPN {
			return fmt.Errorf("vhosts %q and %q go to different Message VPNs, but both to %s, and the port picks the VPN: "+
				`give each vhost a target block, or list the ones to bridge in the source's "vhosts"`, other.Name, p.Name, nodes[0])
		}
		vhostAt[nodes[0]] = p
	}
	return nil
}

// checkReplyQueue keeps a reload from giving out addresses that lead nowhere. The target would accept each reply, and drop it.
func (o *Options) checkReplyQueue(ctx context.Context, p *mapper.VhostPlan) error {
	t := o.Open(p.Name)
	defer t.Close()
	admin, _ := t.Admin() // without one, the target is taken to match the plan
	if o.Apply || admin == nil {
		return nil
	}
	state, err := admin.CompareSome(ctx, p, target.Part{Endpoints: []string{p.ReplyQueue().Endpoint}})
	if err != nil {
		return err
	}
	return state.CheckComplete()
}

// CheckModes tells why a bridge with these queues cannot serve the modes of a plan.
func CheckModes(p *mapper.VhostPlan, queues tap.Queues) error {
	for i, q := range p.Queues {
		refusal := refusals.OfKind(p.Source.Queues[i], &q, refusals.Step{Drains: q.Mode == mapper.Drain})
		switch {
		case queues.Temporary && q.Mode.OnTarget():
			return fmt.Errorf("queue %q is in %s mode, and the embedded sandbox forgets its messages: add a target block", q.Name, q.Mode)
		case refusal != "":
			return fmt.Errorf("queue %q %s", q.Name, refusal)
		case q.Mode == mapper.Drain && queues.Shared:
			return fmt.Errorf("queue %q is in drain mode, which takes one active bridge: turn competing_consumers off", q.Name)
		}
	}
	return nil
}

var errOtherConsumers = errors.New("the legacy queue has other consumers: stop them first")

// checkDrainable refuses a start while a queue to drain has consumers, or may not be
// looked at. It allows for the consumers of a bridge that has just gone.
func checkDrainable(ctx context.Context, conn *tap.Conn, p *journal.Plan) error {
	for _, queue := range p.CutOver() {
		if p.Stages[queue] != journal.Draining {
			continue
		}
		switch depth, err := InspectIdle(ctx, conn, queue); {
		case errors.Is(err, tap.ErrRefused):
			return fmt.Errorf("cannot drain queue %q: %w", queue, err)
		case depth.Consumers > 0:
			return fmt.Errorf("cannot drain queue %q: %w", queue, errOtherConsumers)
		}
	}
	return nil
}

// CheckJournalFree refuses a config without the management API where only the journal knows the stages.
func CheckJournalFree(ctx context.Context, conn *tap.Conn) error {
	cutOver, err := journal.WasCutOver(ctx, journal.Over(conn))
	if cutOver {
		return errors.New(`queues have been cut over here, and only the journal knows their stages: set the source's "management"`)
	}
	return err
}
