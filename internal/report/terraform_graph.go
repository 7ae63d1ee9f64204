package report

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
)

// address is a Terraform resource's type and label.
type address struct{ kind, label string }

func (a address) String() string { return a.kind + "." + a.label }

// attributeOf refers to an attribute of a resource.
func attributeOf(r *target.Resource, sempName string) string {
	instance := addressOf(r).String()
	if condition(r) != "" {
		instance += "[0]"
	}
	return instance + "." + snakeCase(sempName)
}

var (
	plainName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	notInLabel = regexp.MustCompile(`[^A-Za-z0-9-]+`)
)

// addressOf depends on nothing but the object's identity: were a label to change
// when another queue is added, Terraform would destroy the queue that it names.
func addressOf(r *target.Resource) address {
	var kind, label string
	var identity []string
	plain := true
	for ; r != nil; r = r.Parent {
		kind = "_" + snakeCase(strings.TrimSuffix(r.Kind.Collection, "s")) + kind
		label = "_" + strings.Trim(notInLabel.ReplaceAllString(r.Name(), "_"), "_") + label
		identity = append(identity, r.ID...)
		plain = plain && plainName.MatchString(r.Name())
	}
	if plainName.MatchString(label[1:2]) { // only a letter or "_" may lead
		label = label[1:]
	}
	if !plain {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", identity))
		label = fmt.Sprintf("%s_%x", label, sum[:5])
	}
	return address{provider + kind, label}
}

// namedKinds holds the attributes whose value names another object of the VPN.
var namedKinds = map[string]*target.Kind{
	"aclProfileName": target.ACLProfile, "clientProfileName": target.ClientProfile, "deadMsgQueue": target.Queue,
}

// reference is an attribute of a resource.
type reference struct {
	from      *target.Resource
	attribute string
}

// resourceGraph holds the resources to declare, and what each has to wait for.
type resourceGraph struct {
	resources  []*target.Resource
	byAddress  map[address]*target.Resource
	references map[reference]*target.Resource
	// exceptions holds each queue's "!" subscriptions.
	exceptions map[*target.Resource][]address
}

func newResourceGraph(vhosts []Vhost) *resourceGraph {
	g := &resourceGraph{
		byAddress:  map[address]*target.Resource{},
		references: map[reference]*target.Resource{},
		exceptions: map[*target.Resource][]address{},
	}
	for _, v := range vhosts {
		g.add(v.resources)
	}
	for _, r := range g.resources {
		body := r.Body()
		for attribute, kind := range namedKinds {
			name, ok := body[attribute].(string)
			if !ok || slices.Contains(r.Kind.IDs, attribute) {
				continue
			}
			referred := g.byAddress[addressOf(&target.Resource{Kind: kind, Parent: r.Parent, ID: []string{name}})]
			if referred != nil && !g.leadsTo(referred, attribute, r) {
				g.references[reference{r, attribute}] = referred
			}
		}
	}
	return g
}

// add takes each object once, though vhosts that share a VPN each bring it.
func (g *resourceGraph) add(r *target.Resource) {
	if at := addressOf(r); g.byAddress[at] == nil && !builtIn(r) {
		g.byAddress[at], g.resources = r, append(g.resources, r)
		if isException(r) {
			g.exceptions[r.Parent] = append(g.exceptions[r.Parent], at)
		}
	}
	for _, child := range r.Children {
		g.add(child)
	}
}

// leadsTo finds the cycle that a reference would close. Queues may dead-letter
// to each other, but Terraform refuses resources that wait for each other.
func (g *resourceGraph) leadsTo(from *target.Resource, attribute string, to *target.Resource) bool {
	for from != nil && from != to {
		from = g.references[reference{from, attribute}]
	}
	return from == to
}

// builtIn reports whether every broker has the object already.
func builtIn(r *target.Resource) bool { return r.Kind == target.VPN && r.Name() == "default" }

func isException(r *target.Resource) bool {
	return r.Kind == target.Subscription && strings.HasPrefix(r.Name(), "!")
}
