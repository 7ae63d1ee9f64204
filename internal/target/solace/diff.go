package solace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// differ walks a tree of resources and reads their collections from the target.
type differ struct {
	client  *semp.Client
	changes []target.Change
	// deployed holds the existing endpoints, by name.
	deployed map[string]topicside.Endpoint
	// shut holds the attributes of those whose ingress is off.
	shut         map[string]semp.Object
	read         map[string]target.Extent
	mirrorQuotas map[string]int64

	// wanted tells the queues whose subscriptions are to be read.
	wanted func(name string) bool
	each   func(twin string, deployed topicside.Endpoint) // may be nil
	// consumerSelectors are those that consumers are trusted to use, by twin.
	consumerSelectors map[string]string
}

func newDiffer(client *semp.Client, p *mapper.VhostPlan, wanted func(string) bool, each func(string, topicside.Endpoint)) *differ {
	d := &differ{
		client: client, wanted: wanted, each: each, consumerSelectors: map[string]string{}, mirrorQuotas: map[string]int64{},
		deployed: map[string]topicside.Endpoint{}, shut: map[string]semp.Object{}, read: map[string]target.Extent{},
	}
	for _, q := range p.Queues {
		if q.SelectorBy == mapper.ByConsumer {
			d.consumerSelectors[q.Endpoint] = q.Selector
		}
	}
	return d
}

func (d *differ) state(p *mapper.VhostPlan) *target.State {
	state := &target.State{Plan: p, Changes: d.changes, MirrorQuotas: d.mirrorQuotas}
	for _, q := range p.Queues {
		endpoint, present := d.deployed[q.Endpoint]
		shut := d.shut[q.Endpoint]
		lost := !present || shut != nil && shut[target.DiscardBehaviour] != "always"
		if lost {
			endpoint = topicside.Endpoint{}
		}
		state.Endpoints = append(state.Endpoints, endpoint)
		state.Absent = append(state.Absent, !present || shut != nil)
		state.Lost = append(state.Lost, lost)
		state.Read = append(state.Read, d.read[q.Endpoint])
	}
	return state
}

// compareEach asks for the wanted endpoints one by one, and for the catch-alls that they name.
func (d *differ) compareEach(ctx context.Context, endpoints []*target.Resource) error {
	isNamed := func(queue string) bool {
		return slices.ContainsFunc(endpoints, func(r *target.Resource) bool { return d.wanted(r.Name()) && r.Attributes[target.DeadMsgQueue] == queue })
	}
	for _, r := range endpoints {
		due := d.wanted(r.Name()) || r.Role == target.CatchAll && isNamed(r.Name())
		if !due {
			continue
		}
		actual, err := d.client.Get(ctx, r.Path(semp.Config))
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return fmt.Errorf("read %s: %w", r, err)
		}
		if err := d.compare(ctx, r, actual); err != nil {
			return err
		}
	}
	return nil
}

func (d *differ) found(name string, endpoint topicside.Endpoint) {
	endpoint.Selector = cmp.Or(d.consumerSelectors[name], endpoint.Selector)
	d.deployed[name], d.read[name] = endpoint, target.Whole
	if d.each != nil {
		d.each(name, endpoint)
	}
}

func (d *differ) compare(ctx context.Context, r *target.Resource, actual semp.Object) error {
	if actual == nil {
		d.createAll(r)
		return nil
	}
	if update := r.Correction(actual); len(update.To) > 0 {
		d.changes = append(d.changes, update)
	}
	if r.Role == target.CatchAll { // any subscription that it has is the operator's
		return nil
	}
	if r.Role == target.Mirror {
		d.mirrorQuotas[r.Name()] = r.Quota(actual)
	}

	if actual[target.IngressEnabled] == false {
		d.shut[r.Name()] = actual
	}
	if r.Kind == target.Queue && !d.wanted(r.Name()) {
		d.deployed[r.Name()], d.read[r.Name()] = topicside.Endpoint{}, target.Listed
		return nil
	}

	collections := map[*target.Kind]map[string]semp.Object{}
	for _, kind := range childKinds(r) {
		objects, err := d.client.List(ctx, r.Path(semp.Config).Join(kind.Collection))
		if err != nil {
			return fmt.Errorf("read %s: %w", r, err)
		}
		collections[kind] = make(map[string]semp.Object, len(objects))
		for _, object := range objects {
			collections[kind][strings.Join(idOf(kind, object), ",")] = object
		}
	}
	switch r.Kind {
	case target.Queue:
		d.found(r.Name(), topicside.Endpoint{Subscriptions: slices.Sorted(maps.Keys(collections[target.Subscription]))})
	case target.TopicEndpoint:
		if err := d.compareFilter(ctx, r); err != nil {
			return err
		}
	}
	for _, child := range r.Children {
		id := strings.Join(child.ID, ",")
		if err := d.compare(ctx, child, collections[child.Kind][id]); err != nil {
			return err
		}
		delete(collections[child.Kind], id)
	}
	for _, kind := range owned[r.Kind] {
		// Exceptions sort first and go last, so that no step widens the queue too far.
		for _, id := range slices.Backward(slices.Sorted(maps.Keys(collections[kind]))) {
			d.changes = append(d.changes, target.Change{Action: target.Remove, Resource: &target.Resource{Kind: kind, Parent: r, ID: idOf(kind, collections[kind][id])}})
		}
	}
	return nil
}

func (d *differ) compareFilter(ctx context.Context, r *target.Resource) error {
	status, err := d.client.Get(ctx, r.Path(semp.Monitor))
	if err != nil {
		return fmt.Errorf("read %s: %w", r, err)
	}
	var have target.Filter
	have.Topic, _ = status["destinationTopic"].(string)
	have.Selector, _ = status["selector"].(string)
	if have != r.Filter {
		d.changes = append(d.changes, target.Change{Action: target.Bind, Resource: r})
	}
	endpoint := topicside.Endpoint{Selector: have.Selector}
	if have.Topic != "" {
		endpoint.Subscriptions = []string{have.Topic}
	}
	d.found(r.Name(), endpoint)
	return nil
}

// owned lists the collections in which anything unplanned is stale.
var owned = map[*target.Kind][]*target.Kind{target.Queue: {target.Subscription}, target.ACLProfile: {target.PublishException, target.SubscribeException}}

func childKinds(r *target.Resource) []*target.Kind {
	kinds := slices.Clone(owned[r.Kind])
	for _, child := range r.Children {
		if !slices.Contains(kinds, child.Kind) {
			kinds = append(kinds, child.Kind)
		}
	}
	return kinds
}

func (d *differ) createAll(r *target.Resource) {
	d.changes = append(d.changes, target.Change{Action: target.Create, Resource: r})
	if r.Kind.IsEndpoint() {
		d.read[r.Name()] = target.Whole
	}
	if r.Kind == target.TopicEndpoint {
		d.changes = append(d.changes, target.Change{Action: target.Bind, Resource: r})
	}
	for _, child := range r.Children {
		d.createAll(child)
	}
}
