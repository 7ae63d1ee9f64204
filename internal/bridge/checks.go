package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

func hasWork(p *mapper.VhostPlan) bool {
	return len(p.Tap) > 0 || p.Return != nil || slices.ContainsFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode == mapper.Drain || q.Mode == mapper.Moved })
}

// plansWithWork returns those of the vhosts that need a bridge. One that has been
// tapped does, whatever the config makes of it: its queues may have moved.
func (b *Bridge) plansWithWork(ctx context.Context, e *estate.Estate) ([]*mapper.VhostPlan, error) {
	plans := slices.Clone(e.Plan.Vhosts)
	err := fanout.Each(e.Plan.Vhosts, sideBySide, func(i int, p *mapper.VhostPlan) (err error) {
		needed := hasWork(p)
		if !needed && !b.options.Trial {
			if needed, err = hasJournal(ctx, b.shared.vhost(p.Name), e, p); err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
		}
		if !needed {
			plans[i] = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(plans, func(p *mapper.VhostPlan) bool { return p == nil }), nil
}

func hasJournal(ctx context.Context, api *journal.Vhost, e *estate.Estate, p *mapper.VhostPlan) (bool, error) {
	versions, err := api.Journal(journal.Wanted{Config: e.Config, Plan: p}).Load(ctx)
	if err != nil || len(versions) == 0 {
		return false, err
	}
	return keepsBridge(versions), nil
}

func keepsBridge(versions journal.Versions) bool {
	return !versions.Newest().Untapped || len(versions.Plan().CutOver()) > 0
}

// check tells why the vhosts cannot be bridged with these options.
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
		switch {
		case queues.Temporary && (q.Mode == mapper.Drain || q.Mode == mapper.Moved):
			return fmt.Errorf("queue %q is in %s mode, and the embedded sandbox forgets its messages: add a target block", q.Name, q.Mode)
		case q.Mode == mapper.Drain && p.Source.Queues[i].Type == amqpside.Stream:
			return fmt.Errorf("queue %q is a stream, which consuming does not empty, so it cannot be drained", q.Name)
		case q.Mode == mapper.Drain && queues.Shared:
			return fmt.Errorf("queue %q is in drain mode, which takes one active bridge: turn competing_consumers off", q.Name)
		}
	}
	return nil
}

func checkPolicies(queues tap.Queues, r *reading) error {
	if err := queues.CheckPolicies(r.policies()); err != nil {
		return err
	}
	if r.next.Replies {
		if err := queues.CheckReplyPolicies(r.policies()); err != nil {
			return err
		}
	}
	var overflows []string
	for _, queue := range slices.Sorted(maps.Keys(r.next.Stages)) {
		overflows = append(overflows, string(OverflowOf(queue)))
	}
	return queues.CheckOverflowPolicies(r.policies(), overflows)
}

// withAdvice puts the source's management URL in what a *tap.PolicyError advises.
func withAdvice(err error, source config.Source) error {
	policy, isPolicy := errors.AsType[*tap.PolicyError](err)
	if !isPolicy || source.Management == nil {
		return err
	}
	address := strings.TrimSuffix(strings.TrimSuffix(source.Management.URL, "/"), "/api")
	return errors.New(policy.Problem + ". " + policy.Advice(address))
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
