package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Target is the place of one vhost on a broker.
type Target struct {
	config *config.Target
	client *semp.Client
}

// Open prepares to manage the target of a vhost.
func Open(t *config.Target, vhost string) (*Target, error) {
	if t == nil || t.SEMP == nil {
		return nil, fmt.Errorf(`vhost %q has no target with SEMP: add target { semp { url = "http://user:password@host:8080" } } to the config`, vhost)
	}
	return &Target{config: t, client: semp.New(*t.SEMP)}, nil
}

// Close drops idle connections.
func (t *Target) Close() { t.client.Close() }

// State is how the target stands against a plan.
type State struct {
	Target  *Target
	Plan    *mapper.VhostPlan
	Changes []Change // in a safe order
	// Endpoints are the twins as deployed, in the order of the plan's queues.
	Endpoints []topicside.Endpoint
	// Absent marks the twins that do not exist or take no messages.
	Absent []bool
	// Lost marks those of them for which a published message would be dropped in silence.
	// They have no Endpoint.
	Lost []bool
}

// Empty reports whether the plan has twins, and the target none of them.
func (s *State) Empty() bool {
	planned := 0
	for _, q := range s.Plan.Queues {
		if q.Mode != mapper.Skip {
			planned++
		}
	}
	for _, c := range s.Changes {
		if c.Action == Create && (c.Resource.Kind == Queue || c.Resource.Kind == TopicEndpoint) && !c.Resource.isBridges() {
			if planned--; planned == 0 {
				return true
			}
		}
	}
	return false
}

// Compare reads the target. It changes nothing.
func (t *Target) Compare(ctx context.Context, p *mapper.VhostPlan, users []access.User) (*State, error) {
	return t.compare(ctx, p, users, nil)
}

// Recheck is a quick Compare, without users. It lists the twins, but reads the
// subscriptions only of those that are not known to be as planned.
func (t *Target) Recheck(ctx context.Context, p *mapper.VhostPlan, known map[string]topicside.Endpoint) (*State, error) {
	return t.compare(ctx, p, nil, known)
}

func (t *Target) compare(ctx context.Context, p *mapper.VhostPlan, users []access.User, known map[string]topicside.Endpoint) (*State, error) {
	twins, _ := settings.Map(p)
	desired := Desired(p, twins, users)
	vpn, err := t.client.Get(ctx, desired.path())
	if semp.Is(err, semp.CodeNotFound) {
		err = t.openAMQPPort(ctx, desired)
	}
	if err != nil {
		return nil, err
	}
	d := &differ{client: t.client, deployed: map[string]topicside.Endpoint{}, shut: map[string]semp.Object{}, known: known}
	if err := d.compare(ctx, desired, vpn); err != nil {
		return nil, err
	}
	state := &State{Target: t, Plan: p, Changes: d.changes}
	for _, q := range p.Queues {
		endpoint, present := d.deployed[q.Endpoint]
		if q.SelectorBy == mapper.ByConsumer {
			endpoint.Selector = q.Selector // the consumer is trusted to use it
		}
		shut := d.shut[q.Endpoint]
		lost := !present || shut != nil && shut[discardBehaviour] != "always"
		if lost {
			endpoint = topicside.Endpoint{}
		}
		state.Endpoints, state.Absent, state.Lost = append(state.Endpoints, endpoint), append(state.Absent, !present || shut != nil), append(state.Lost, lost)
	}
	return state, nil
}

// Needed returns the changes that add or update, leaving what is stale alone.
func (s *State) Needed() []Change {
	return slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool { return c.Action == Remove })
}

// CheckComplete names the parts of the plan without which it is not safe to bridge.
func (s *State) CheckComplete() error {
	const shown = 5
	var missing []string
	for _, c := range s.Changes {
		if c.Essential() && c.Action == Remove {
			return fmt.Errorf("%s would copy what is sent straight to other twins: remove it with `topicbridge apply --prune`", c)
		} else if c.Essential() {
			missing = append(missing, c.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if len(missing) > shown {
		missing = append(missing[:shown], fmt.Sprintf("and %d more", len(missing)-shown))
	}
	return fmt.Errorf("the target lacks part of the plan in Message VPN %q, and would drop messages: %s. "+
		"Run `topicbridge apply`, or `topicbridge run --apply`", s.Plan.VPN, strings.Join(missing, "; "))
}

// Apply makes one change. Making it twice does no harm, so an interrupted run
// can simply be repeated.
func (t *Target) Apply(ctx context.Context, c Change) error {
	var err error
	switch r := c.Resource; c.Action {
	case Create:
		if err = t.client.Create(ctx, r.Parent.path().Join(r.Kind.Collection), r.Body()); semp.Is(err, semp.CodeAlreadyExists) {
			return nil
		}
	case Update:
		err = t.client.Update(ctx, r.path(), c.To)
	case Remove:
		if err = t.client.Delete(ctx, r.path()); semp.Is(err, semp.CodeNotFound) {
			return nil
		}
	case Bind:
		err = t.bind(ctx, r)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", c.Action, c.Resource, err)
	}
	return nil
}

func (t *Target) bind(ctx context.Context, r *Resource) error {
	status, err := t.client.Get(ctx, r.pathIn(semp.Monitor))
	if err != nil {
		return err
	}
	if status["msgSpoolUsage"] != int64(0) {
		return errors.New("changing its subscription or selector would drop the messages it holds: consume them first")
	}
	if len(t.config.AMQP.Nodes) == 0 {
		return errors.New(`that is done over AMQP, and the target has no "urls"`)
	}
	// Through another VPN's port, binding would create an endpoint there.
	if err := t.CheckPort(ctx, r.Parent.Name()); err != nil {
		return err
	}
	conn, err := amqp10.Dial(ctx, t.config.AMQP)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.NewReceiver(ctx, amqp10.Source{Name: r.Name(), Topic: r.Filter.Topic, Selector: r.Filter.Selector}, 0)
	return err
}
