package target

import (
	"fmt"
	"maps"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Resource is one object that should exist.
type Resource struct {
	Kind   *Kind
	Parent *Resource
	ID     []string
	Role   Role
	// Attributes are kept at these values.
	Attributes semp.Object
	// Initial attributes are set at creation and then left to the operator.
	Initial  semp.Object
	Children []*Resource
	// Filter is a topic endpoint's subscription and selector, which SEMP cannot set.
	Filter Filter
}

// Role is what an endpoint holds. Other objects, and the bridge's own queues, have none.
type Role string

// The roles.
const (
	Mirror    Role = "mirror"    // a twin with copies
	Originals Role = "originals" // a twin whose consumers have moved
	CatchAll  Role = "catch-all" // the dead message queue of twins that have no other
)

// Filter is what attracts messages to a topic endpoint.
type Filter struct{ Topic, Selector string }

func (r *Resource) add(kind *Kind, attributes semp.Object, id ...string) *Resource {
	child := &Resource{Kind: kind, Parent: r, ID: id, Attributes: attributes}
	r.Children = append(r.Children, child)
	return child
}

// Body returns all the attributes that the object is created with.
func (r *Resource) Body() semp.Object {
	body := semp.Object{}
	maps.Copy(body, r.Initial)
	maps.Copy(body, r.Attributes)
	for i, name := range r.Kind.IDs {
		body[name] = r.ID[i]
	}
	return body
}

// Correction returns the Update that the object needs, as it actually is. Its To may be empty.
func (r *Resource) Correction(actual semp.Object) Change {
	update := Change{Action: Update, Resource: r, From: semp.Object{}, To: semp.Object{}}
	for name, want := range r.Attributes {
		// An older broker does not list an attribute that it lacks.
		if have, listed := actual[name]; listed && have != want {
			update.From[name], update.To[name] = have, want
		}
	}
	if actual[DeadMsgQueue] == BoundedMark {
		r.correctBounded(update, actual)
	}
	return update
}

// Path is where the object is in one of SEMP's APIs. That of nil, the parent of a Message VPN, is the API's own.
func (r *Resource) Path(api semp.Path) semp.Path {
	if r == nil {
		return api
	}
	return r.Parent.Path(api).Join(r.Kind.Collection, r.ID...)
}

// key tells the object from all others on its broker.
func (r *Resource) key() string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%s/%s%q", r.Parent.key(), r.Kind.Collection, r.ID)
}

func (r *Resource) sibling(kind *Kind, name string) *Resource {
	return &Resource{Kind: kind, Parent: r.Parent, ID: []string{name}}
}

// profiles are those that a new client username is given.
func (r *Resource) profiles() (profiles []*Resource) {
	for _, kind := range []*Kind{ClientProfile, ACLProfile} {
		name, _ := r.Initial[kind.IDs[0]].(string)
		profiles = append(profiles, r.sibling(kind, name))
	}
	return profiles
}

// Name is the part of the object's id that people know it by.
func (r *Resource) Name() string { return r.ID[len(r.ID)-1] }

// IsReturnQueue tells the return queue from the twins.
func (r *Resource) IsReturnQueue() bool { return r.isNamed(mapper.ReturnName) }

// IsReplyQueue tells the reply queue from the twins.
func (r *Resource) IsReplyQueue() bool { return r.isNamed(mapper.RepliesName) }

// isNamed allows for a root before the name.
func (r *Resource) isNamed(name string) bool { return strings.HasSuffix("/"+r.Name(), "/"+name) }

// vpn names the Message VPN that the object is, or is in.
func (r *Resource) vpn() string {
	for r.Parent != nil {
		r = r.Parent
	}
	return r.Name()
}

func (r *Resource) String() string {
	text := fmt.Sprintf("%s %q", r.Kind.Name, r.Name())
	if r.Parent != nil && r.Parent.Kind != VPN {
		text += " of " + r.Parent.String()
	}
	return text
}
