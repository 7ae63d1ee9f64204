package bridge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// HasWork reports whether a vhost needs a bridge.
func HasWork(p *mapper.VhostPlan) bool {
	return len(p.Tap) > 0 || slices.ContainsFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode == mapper.Drain || q.Mode == mapper.Moved })
}

// check tells why the estate cannot be bridged with these options.
func (o *Options) check(e *estate.Estate) error {
	if len(o.Estate.Config.Source.Nodes) == 0 {
		return errors.New(`no RabbitMQ to bridge: give a config with -c FILE whose source has "urls"`)
	}
	vhostAt := map[string]*mapper.VhostPlan{}
	for _, p := range e.Plan.Vhosts {
		if err := o.checkModes(p); err != nil {
			return err
		}
		if !HasWork(p) {
			continue
		}
		target := o.target(p.Name)
		if target == nil || len(target.AMQP.Nodes) == 0 {
			return fmt.Errorf(`vhost %q has no target with "urls": give it one, or leave it out of the source's "vhosts"`, p.Name)
		}
		node := target.AMQP.Nodes[0]
		place := node.Address + "/" + node.Vhost
		if other := vhostAt[place]; other != nil && other.VPN != p.VPN {
			return fmt.Errorf("vhosts %q and %q go to different Message VPNs, but both to %s, and the port picks the VPN: "+
				`give each vhost a target block, or list the ones to bridge in the source's "vhosts"`, other.Name, p.Name, node.Address)
		}
		vhostAt[place] = p
	}
	return nil
}

func (o *Options) checkModes(p *mapper.VhostPlan) error {
	for i, q := range p.Queues {
		switch {
		case o.Trial && slices.Contains([]mapper.Mode{mapper.Drain, mapper.Moved}, q.Mode):
			return fmt.Errorf("queue %q is in %s mode, and the embedded sandbox forgets its messages: add a target block", q.Name, q.Mode)
		case q.Mode == mapper.Drain && p.Source.Queues[i].Type == amqpside.Stream:
			return fmt.Errorf("queue %q is a stream, which consuming does not empty, so it cannot be drained", q.Name)
		case q.Mode == mapper.Drain && o.queues().Shared:
			return fmt.Errorf("queue %q is in drain mode, which takes one active bridge: turn competing_consumers off", q.Name)
		case q.Mode == mapper.Moved && o.Estate.Config.Source.Definitions == "":
			return fmt.Errorf(`queue %q is in moved mode, whose bindings outlive it on RabbitMQ: set the source's "definitions"`, q.Name)
		}
	}
	return nil
}
