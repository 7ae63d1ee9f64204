package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Action is what a Change does.
type Action string

// The actions. A comparison only ever removes subscriptions and ACL topics.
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
	if c.Resource.Role == CatchAll { // the bridge sends nothing there
		return false
	}
	switch c.Action {
	case Create, Bind:
		return slices.Contains([]*Kind{VPN, Queue, TopicEndpoint, Subscription}, c.Resource.Kind)
	case Update:
		return c.From[IngressEnabled] == false || c.From[DiscardBehaviour] == "never"
	default: // such a subscription takes a copy of what is sent by name to another twin
		return c.Resource.Kind == Subscription && strings.HasPrefix(c.Resource.Name(), "#P2P/") && !c.Resource.Parent.IsReturnQueue()
	}
}

// Endpoint names the endpoint that the change is about, or returns "".
func (c Change) Endpoint() string {
	switch c.Resource.Kind {
	case Subscription:
		return c.Resource.Parent.Name()
	case Queue, TopicEndpoint:
		return c.Resource.Name()
	default:
		return ""
	}
}

// AddedSubscription returns the one that the change gives an endpoint, or "".
func (c Change) AddedSubscription() string {
	switch {
	case c.Action == Bind:
		return c.Resource.Filter.Topic
	case c.Action == Create && c.Resource.Kind == Subscription:
		return c.Resource.Name()
	default:
		return ""
	}
}

// Unsubscribe is the change that takes a subscription off a queue.
func Unsubscribe(vpn, queue, subscription string) Change {
	return Change{Action: Remove, Resource: &Resource{Kind: Subscription, Parent: Delete(vpn, Queue, queue).Resource, ID: []string{subscription}}}
}

// Delete is the change that removes an endpoint with its messages.
func Delete(vpn string, kind *Kind, name string) Change {
	return Change{Action: Remove, Resource: &Resource{Kind: kind, Parent: &Resource{Kind: VPN, ID: []string{vpn}}, ID: []string{name}}}
}
