// Package config reads the HCL configuration.
package config

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Config is a checked configuration. The zero value is an empty one.
type Config struct {
	Source Source
	// Listen is where run serves metrics and health checks, if anywhere.
	Listen string
	// scopes holds the top level and the vhost blocks, weakest first.
	scopes []scope
	// path and masked are the file and its text without secrets, for the problems that show later.
	path   string
	masked []byte
}

// Source is the RabbitMQ side.
type Source struct {
	Nodes       []tap.Node
	Management  *management.Options
	Definitions string   // a path, or "-" for standard input
	Vhosts      []string // all if empty
	Prefetch    int
	// AcceptLimits lets the bridge run although a policy limits the length of its queues.
	AcceptLimits bool

	pollInterval time.Duration
	maxMemory    int64
	tapMaxBytes  int64
	competing    bool
}

// Poll is the pause between two readings of a broker's topology.
func (s Source) Poll() time.Duration { return cmp.Or(s.pollInterval, 5*time.Second) }

// MaxMemory bounds the bytes of the messages that the process holds at once.
func (s Source) MaxMemory() int64 { return cmp.Or(s.maxMemory, defaultMaxMemory) }

// Follows reports whether the live broker is the only topology.
func (s Source) Follows() bool { return s.Definitions == "" && s.Management != nil }

// Queues describes the bridge's durable queues.
func (s Source) Queues() tap.Queues {
	queues := tap.Durable()
	queues.MaxBytes, queues.Shared = s.tapMaxBytes, s.competing
	queues.AcceptLimits = s.AcceptLimits
	return queues
}

// Tap returns the options for a connection to a vhost.
func (s Source) Tap(vhost, purpose string) tap.Options {
	return tap.Options{Nodes: s.Nodes, Vhost: vhost, Name: "topicbridge " + purpose, MaxMemory: s.MaxMemory()}
}

// Target is the Solace side of one or more vhosts.
type Target struct {
	AMQP amqp10.Options
	SEMP *semp.Options
	VPN  string
	// MirrorQuota bounds each mirrored twin, in MB. Zero leaves that to the broker.
	MirrorQuota int64

	users *bool // nil unless it is given
}

// Username is the bridge's client username at the first of the target's URLs, or "" if there is none.
func (t *Target) Username() string {
	if t == nil || len(t.AMQP.Nodes) == 0 {
		return ""
	}
	return UsernameOf(t.AMQP.Nodes[0])
}

// UsernameOf is the client username that Solace takes a login for.
func UsernameOf(node amqp10.Node) string {
	if node.Username == "" && node.TLS != nil && len(node.TLS.Certificates) > 0 && node.TLS.Certificates[0].Leaf != nil {
		return node.TLS.Certificates[0].Leaf.Subject.CommonName
	}
	return cmp.Or(node.Username, "default")
}

// LeavesUsersOut reports whether client usernames and their profiles are somebody else's to provision.
func (t *Target) LeavesUsersOut() bool { return t.users != nil && !*t.users }

// LeaveUsersOut sets users = false in every target.
func (c *Config) LeaveUsersOut() {
	for _, s := range c.scopes {
		if s.target != nil {
			s.target.users = new(false)
		}
	}
}

// Load reads and checks a file. Its faults come as one error that quotes the
// lines they are on, with secrets masked. findingCodes are those it may waive.
func Load(path string, findingCodes []string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	defer file.Close()
	text, err := amqpside.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	if !bytes.Contains(text, []byte("\n")) { // to HCL, a file with CR line ends is one line, or one comment
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}

	c := &checker{dir: filepath.Dir(path), findingCodes: findingCodes}
	config := c.parse(path, text)
	if c.problems.HasErrors() {
		return nil, render(path, text, c.problems)
	}
	config.path, config.masked = path, maskSecrets(text)
	return config, nil
}

// checker turns the blocks of a file into a Config and gathers the problems.
type checker struct {
	dir          string
	findingCodes []string
	problems     hcl.Diagnostics
}

func (c *checker) parse(path string, text []byte) *Config {
	file, problems := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if problems.HasErrors() {
		c.problems = problems[:1] // the rest mostly follow from the first
		return nil
	}
	var top fileBlock
	c.problems = gohcl.DecodeBody(file.Body, c.evalContext(), &top)
	if c.problems.HasErrors() {
		return nil
	}
	if _, port, err := net.SplitHostPort(top.Listen); top.Listen != "" && (err != nil || !validPort(port)) {
		c.reject(top.ListenAt, "Invalid address", `Write it as "host:port", such as "127.0.0.1:9464".`)
	}
	config := &Config{Listen: top.Listen, Source: c.source(top.Source), scopes: c.scopes(top)}
	c.checkTwins(config)
	return config
}

func (c *checker) reject(at hcl.Range, summary, format string, args ...any) {
	c.problems = append(c.problems, &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at,
	})
}

// path resolves a file name against the config's directory.
func (c *checker) path(name string) string {
	if name == "" || name == "-" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}
