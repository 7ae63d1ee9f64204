package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
)

// twinName is a queue block's twin attribute. They are checked without a topology, so
// that no queue which an application declares can make a config that worked invalid.
type twinName struct {
	name string
	at   hcl.Range
}

// twinNames returns those of a scope, by queue. The last block has the say, as with any option.
func (c *checker) twinNames(blocks []queueBlock) map[string]twinName {
	names := map[string]twinName{}
	for _, b := range blocks {
		if b.Twin == nil {
			continue
		}
		switch err := mapper.CheckTwinName(*b.Twin); {
		case err != nil:
			c.reject(b.TwinAt, "Invalid twin name", "%v.", err)
		case hcltext.IsGlob(b.Label) && !b.Literal:
			c.reject(b.TwinAt, "Twin name on a pattern", "%q can match several queues, now or later, and each needs a twin of its own. Write the queue's whole name.", b.Label)
		default:
			names[b.Label] = twinName{*b.Twin, b.TwinAt}
		}
	}
	return names
}

// twinNames returns those that hold in a vhost, by queue.
func (c *Config) twinNames(vhost string) map[string]twinName {
	names := map[string]twinName{}
	for _, s := range c.scopes {
		if s.matches(vhost) {
			maps.Copy(names, s.twins)
		}
	}
	return names
}

// chosenNames lists the names that a vhost's blocks give to twins, whether or not their queues exist.
func (c *Config) chosenNames(vhost string) (names []string) {
	for _, twin := range c.twinNames(vhost) {
		names = append(names, twin.name)
	}
	slices.Sort(names)
	return names
}

// checkTwins supposes that every queue with a block exists. A pattern stands for the vhosts that it matches.
func (c *checker) checkTwins(config *Config) {
	options := mapper.Options{Vhosts: map[string]mapper.VhostOptions{}}
	for _, s := range config.scopes {
		v := &amqpside.Vhost{Name: s.text}
		for queue := range config.twinNames(v.Name) {
			v.Queues = append(v.Queues, amqpside.Queue{Name: queue})
		}
		options.Vhosts[v.Name] = config.vhostOptions(v, map[hcl.Range]bool{})
	}
	if clash, found := errors.AsType[*mapper.TwinError](options.CheckTwins()); found {
		c.reject(config.twinNames(clash.Vhost)[clash.Queue].at, "Twin name taken",
			"The %v. Choose another name. If the block holds in several vhosts, move it into the one that has the queue.", clash)
	}
}
