// Package starter writes the config that a migration of an estate starts from. It does no I/O.
package starter

import (
	"bytes"
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// largestQuota is more than enough, in MB, for a mirror that nobody reads.
const largestQuota = 100

// Options say where the two brokers are.
type Options struct {
	// RabbitMQ and Management are nil where they are not known.
	RabbitMQ, Management *config.Address
	// Definitions is a path from the config's directory, or "".
	Definitions string

	Target, SEMP config.Address
	// Rehearsal is set if the target is the sandbox, which needs no passwords.
	Rehearsal bool
	// VPN is one Message VPN for all vhosts. If it is "", each has its own.
	VPN string
}

// Config is a config to start from.
type Config struct {
	Options
	Vhosts []Vhost
	// Empty names the vhosts that are left out, since they have no queues.
	Empty []string
	Twins int
}

// New makes the config for a topology.
func New(topology *amqpside.Topology, o Options) (*Config, error) {
	c := &Config{Options: o}
	hasQueues := func(v amqpside.Vhost) bool { return len(v.Queues) > 0 }
	allEmpty := !slices.ContainsFunc(topology.Vhosts, hasQueues)
	for _, source := range topology.Vhosts {
		if !hasQueues(source) && !allEmpty {
			c.Empty = append(c.Empty, source.Name)
			continue
		}
		// Each is planned alone, since without a config two of them may claim one VPN.
		plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{source}}, mapper.Options{})
		if err != nil {
			return nil, err
		}
		v := newVhost(plan.Vhosts[0])
		c.Vhosts = append(c.Vhosts, v)
		c.Twins += v.twins
	}
	if err := c.placeVhosts(); err != nil {
		return nil, err
	}
	return c, nil
}

// MirrorQuota lets all the mirrors fit a default broker's spool, in MB.
func (c *Config) MirrorQuota() int64 {
	return min(target.SafeMirrorQuota(target.DefaultSpool, int64(max(c.Twins, 1))), largestQuota)
}

// Names lists the vhosts to work on.
func (c *Config) Names() (names []string) {
	for _, v := range c.Vhosts {
		names = append(names, v.Name)
	}
	return names
}

//go:embed config.tmpl
var layout string

// Every name passes through quote or some, also in comments, so that it cannot end a line.
var configTemplate = template.Must(template.New("config").Funcs(template.FuncMap{
	"quote":  hcltext.Quote,
	"isGlob": hcltext.IsGlob,
	"join":   prose.And,
	"list":   func(names []string) string { return strings.Join(hcltext.QuoteAll(names), ", ") },
	"some":   func(names []string) string { return prose.AtMost(hcltext.QuoteAll(names), 3) },
}).Parse(layout))

// HCL writes the file. It holds no password.
func (c *Config) HCL() ([]byte, error) {
	var text bytes.Buffer
	err := configTemplate.Execute(&text, c)
	return hclwrite.Format(text.Bytes()), err
}
