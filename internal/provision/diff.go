package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Action is what a Change does.
type Action string

// The actions. Only subscriptions and ACL topics are ever removed.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
	// Bind sets a topic endpoint's Filter by binding to it once over AMQP.
	Bind Action = "bind"
)

// Change is one step that brings the target closer to the plan.
type Change struct {
	Action   Action
	Resource *Resource
	// From and To hold the attributes that an Update changes.
	From, To semp.Object
}

func (c Change) String() string {
	text := c.Resource.String()
	var details []string
	if f := c.Resource.Filter; c.Action == Bind {
		details = append(details, fmt.Sprintf("subscription %q, selector %q", f.Topic, f.Selector))
	}
	for _, name := range slices.Sorted(maps.Keys(c.To)) {
		details = append(details, fmt.Sprintf("%s %#v -> %#v", name, c.From[name], c.To[name]))
	}
	if len(details) > 0 {
		text += ": " + strings.Join(details, ", ")
	}
	return text
}

// Essential reports whether bridging without the change could lose or misroute
// messages, or send them to an endpoint that is not there.
func (c Change) Essential() bool {
	switch c.Action {
	case Create, Bind:
		return slices.Contains([]*Kind{VPN, Queue, TopicEndpoint, Subscription}, c.Resource.Kind)
	case Update:
		return c.From[ingressEnabled] == false || c.From[discardBehaviour] == "never"
	default: // such a subscription takes a copy of what is sent straight to another twin
		return c.Resource.Kind == Subscription && strings.HasPrefix(c.Resource.Name(), "#P2P/") && !c.Resource.Parent.isBridges()
	}
}

// differ walks a tree of resources and reads their collections from the target.
type differ struct {
	client  *semp.Client
	changes []Change
	// deployed holds the existing endpoints, by name.
	deployed map[string]topicside.Endpoint
	// shut holds the attributes of those whose ingress is off.
	shut map[string]semp.Object
	// known holds endpoints as they were last read. One that was as planned is not read again.
	known map[string]topicside.Endpoint
}

func (d *differ) compare(ctx context.Context, r *Resource, actual semp.Object) error {
	if actual == nil {
		d.createAll(r)
		return nil
	}
	update := Change{Action: Update, Resource: r, From: semp.Object{}, To: semp.Object{}}
	for name, want := range r.Attributes {
		// An older broker does not list an attribute that it lacks.
		if have, listed := actual[name]; listed && have != want {
			update.From[name], update.To[name] = have, want
		}
	}
	if len(update.To) > 0 {
		d.changes = append(d.changes, update)
	}

	if actual[ingressEnabled] == false {
		d.shut[r.Name()] = actual
	}
	if known, ok := d.known[r.Name()]; ok && r.Kind == Queue && hasExactly(r, known.Subscriptions) {
		d.deployed[r.Name()] = topicside.Endpoint{Subscriptions: known.Subscriptions}
		return nil
	}

	collections := map[*Kind]map[string]semp.Object{}
	for _, kind := range childKinds(r) {
		objects, err := d.client.List(ctx, r.path().Join(kind.Collection))
		if err != nil {
			return fmt.Errorf("read %s: %w", r, err)
		}
		collections[kind] = make(map[string]semp.Object, len(objects))
		for _, object := range objects {
			collections[kind][strings.Join(kind.idOf(object), ",")] = object
		}
	}
	switch r.Kind {
	case Queue:
		d.deployed[r.Name()] = topicside.Endpoint{Subscriptions: slices.Sorted(maps.Keys(collections[Subscription]))}
	case TopicEndpoint:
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
			d.changes = append(d.changes, Change{Action: Remove, Resource: &Resource{Kind: kind, Parent: r, ID: kind.idOf(collections[kind][id])}})
		}
	}
	return nil
}

func hasExactly(queue *Resource, sorted []string) bool {
	return len(queue.Children) == len(sorted) && !slices.ContainsFunc(queue.Children, func(s *Resource) bool {
		_, found := slices.BinarySearch(sorted, s.Name())
		return !found
	})
}

func (d *differ) compareFilter(ctx context.Context, r *Resource) error {
	status, err := d.client.Get(ctx, r.pathIn(semp.Monitor))
	if err != nil {
		return fmt.Errorf("read %s: %w", r, err)
	}
	var have Filter
	have.Topic, _ = status["destinationTopic"].(string)
	have.Selector, _ = status["selector"].(string)
	if have != r.Filter {
		d.changes = append(d.changes, Change{Action: Bind, Resource: r})
	}
	endpoint := topicside.Endpoint{Selector: have.Selector}
	if have.Topic != "" {
		endpoint.Subscriptions = []string{have.Topic}
	}
	d.deployed[r.Name()] = endpoint
	return nil
}

// owned lists the collections in which anything unplanned is stale.
var owned = map[*Kind][]*Kind{Queue: {Subscription}, ACLProfile: {PublishException, SubscribeException}}

func childKinds(r *Resource) []*Kind {
	kinds := slices.Clone(owned[r.Kind])
	for _, child := range r.Children {
		if !slices.Contains(kinds, child.Kind) {
			kinds = append(kinds, child.Kind)
		}
	}
	return kinds
}

func (d *differ) createAll(r *Resource) {
	d.changes = append(d.changes, Change{Action: Create, Resource: r})
	if r.Kind == TopicEndpoint {
		d.changes = append(d.changes, Change{Action: Bind, Resource: r})
	}
	for _, child := range r.Children {
		d.createAll(child)
	}
}
