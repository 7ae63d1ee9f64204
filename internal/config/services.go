package config

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// service is a block that gives a name to some clients, and to the consumers of some queues.
type service struct {
	name                       string
	users, connections, queues []label
}

func (c *checker) service(b serviceBlock) service {
	if strings.TrimSpace(b.Label) == "" {
		c.reject(b.At, "Missing name", "Give the service a name.")
	}
	if len(b.Users)+len(b.Connections)+len(b.Queues) == 0 {
		c.reject(b.At, "Empty service", "Give it users, connections or queues.")
	}
	labels := func(texts []string) (labels []label) {
		for _, text := range texts {
			labels = append(labels, newLabel("service", text, b.At).literalIf(b.Literal))
		}
		return labels
	}
	return service{b.Label, labels(b.Users), labels(b.Connections), labels(b.Queues)}
}

// noMatch is less than the strength of any label.
const noMatch = -1

// closest is the strength of the strongest label that matches one of the names.
func closest(labels []label, names ...string) int {
	strength := noMatch
	for _, name := range names {
		name = cty.NormalizeString(name) // as HCL has done to the labels, which are values here
		for _, l := range labels {
			if name != "" && l.matches(name) {
				strength = max(strength, l.strength())
			}
		}
	}
	return strength
}

// servicesOf returns the blocks that hold in a vhost, weakest first.
func (c *Config) servicesOf(vhost string) (services []service) {
	for _, s := range c.scopes {
		if len(s.services) > 0 && s.matches(vhost) {
			services = append(services, s.services...)
		}
	}
	return services
}

// bestServices names those that match most closely, weakest first.
func (c *Config) bestServices(vhost string, match func(service) int) (names []string) {
	best := noMatch
	for _, s := range c.servicesOf(vhost) {
		strength := match(s)
		if strength > best {
			best, names = strength, nil
		}
		if strength == best && best != noMatch {
			names = append(names, s.name)
		}
	}
	return names
}

// ServiceOfClient names the service of a user's connection, which may go by several names, or
// returns "". A match of the connection beats one of the user, whom many services may share.
func (c *Config) ServiceOfClient(vhost, user string, connectionNames ...string) string {
	names := c.bestServices(vhost, func(s service) int { return closest(s.connections, connectionNames...) })
	if len(names) == 0 {
		names = c.bestServices(vhost, func(s service) int { return closest(s.users, user) })
	}
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// ServicesOfQueue names the services that list a queue by its name or, if none does, by a glob.
func (c *Config) ServicesOfQueue(vhost, queue string) []string {
	names := c.bestServices(vhost, func(s service) int { return closest(s.queues, queue) })
	slices.Sort(names)
	return slices.Compact(names)
}

// ServiceNames lists the services of the blocks that hold in a vhost.
func (c *Config) ServiceNames(vhost string) (names []string) {
	for _, s := range c.servicesOf(vhost) {
		names = append(names, s.name)
	}
	return names
}
