// Package estate reads the topology that a configuration points at, and plans it.
package estate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/drift"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Estate is a configuration with its plan.
type Estate struct {
	Config *config.Config
	Plan   *mapper.Plan
	// Unread names the kinds of object that RabbitMQ did not show.
	Unread []string
	// UnusedBlocks describes the config's blocks that match nothing.
	UnusedBlocks []config.Unused
	// Traffic is what audits saw. It is nil unless ReadTraffic was given some.
	Traffic *traffic.Report
}

// LoadConfig reads a config, whose waivers must name known findings.
func LoadConfig(path string) (*config.Config, error) {
	var codes []string
	for _, kind := range findings.Catalog {
		codes = append(codes, kind.Code)
	}
	return config.Load(path, codes)
}

// Load reads the definitions file if there is one, or else the management API.
func Load(ctx context.Context, c *config.Config, stdin io.Reader) (*Estate, error) {
	topology, err := read(ctx, c.Source, stdin)
	if err != nil {
		return nil, err
	}
	for _, wanted := range c.Source.Vhosts {
		if present := vhostNames(topology); !slices.Contains(present, wanted) {
			return nil, fmt.Errorf("%s has no vhost %q, only %s", inputName(c.Source.Definitions), wanted, quoted(present))
		}
	}
	keepVhosts(topology, c.Source.Vhosts)
	return New(c, topology)
}

// read gives all the vhosts of a file, and only the source's of a broker.
func read(ctx context.Context, source config.Source, stdin io.Reader) (*amqpside.Topology, error) {
	switch {
	case source.Definitions != "":
		return readFile(source, stdin)
	case source.Management != nil:
		return ReadLive(ctx, source)
	default:
		return nil, errors.New(`no topology: give a definitions export with -d FILE, or a config with -c FILE whose source has "definitions" or "management"`)
	}
}

// New plans a topology.
func New(c *config.Config, topology *amqpside.Topology) (*Estate, error) {
	options, unused := c.Options(topology)
	plan, err := mapper.NewPlan(topology, options)
	if err != nil {
		return nil, err
	}
	return &Estate{Config: c, Plan: plan, Unread: topology.Unread, UnusedBlocks: unused}, nil
}

// Waive gives findings the config's reasons to accept them, and describes the waivers that match none.
func (e *Estate) Waive(found []findings.Finding) (unused []string) {
	all := findings.Unfolded(found)
	for _, p := range e.Plan.Vhosts {
		all = append(all, findings.Unfolded(findings.Moot(p))...)
	}
	waivable := make([]config.Waivable, len(all))
	for i, f := range all {
		waivable[i] = config.Waivable{Code: f.Code, Vhost: f.Vhost, Object: f.Object}
	}
	reasons, unused := e.Config.Waive(waivable)
	for i, f := range all {
		f.Waived = reasons[i]
		f.HeedWaivers()
	}
	return unused
}

// Drift describes how the live vhost differs from the config's plan for it.
func Drift(c *config.Config, configured, inEffect *mapper.VhostPlan, live *amqpside.Vhost) ([]string, error) {
	onBroker, err := New(c, &amqpside.Topology{Vhosts: []amqpside.Vhost{*live}})
	if err != nil {
		return nil, err
	}
	return drift.Find(configured, onBroker.Plan.Vhosts[0], inEffect), nil
}

// ReadLive reads the topology from the management API.
func ReadLive(ctx context.Context, source config.Source) (*amqpside.Topology, error) {
	client := management.New(*source.Management)
	defer client.Close()
	return client.Topology(ctx, source.Vhosts)
}

func readFile(source config.Source, stdin io.Reader) (*amqpside.Topology, error) {
	input, name, err := Open(source.Definitions, stdin)
	if err != nil {
		return nil, fmt.Errorf("cannot read the definitions: %w", err)
	}
	defer input.Close()
	defaultVhost := ""
	if len(source.Vhosts) == 1 {
		defaultVhost = source.Vhosts[0]
	}
	topology, err := amqpside.ReadDefinitions(input, defaultVhost)
	if err != nil {
		return nil, InFile(name, err)
	}
	noteBlankArguments(topology)
	return topology, nil
}

func vhostNames(t *amqpside.Topology) (names []string) {
	for _, v := range t.Vhosts {
		names = append(names, v.Name)
	}
	return names
}

func quoted(names []string) string { return strings.Trim(fmt.Sprintf("%q", names), "[]") }

// keepVhosts drops the others, unless none is named.
func keepVhosts(t *amqpside.Topology, names []string) {
	t.Vhosts = slices.DeleteFunc(t.Vhosts, func(v amqpside.Vhost) bool {
		return len(names) > 0 && !slices.Contains(names, v.Name)
	})
}

// noteBlankArguments marks an export that may lack the arguments of its bindings: rabbitmqctl
// has exported definitions since 3.8.2, and left those out until 3.8.10. The HTTP API never
// did, but only a binding with arguments shows that a file is whole.
func noteBlankArguments(t *amqpside.Topology) {
	affected := regexp.MustCompile(`^3\.8\.[2-9](\D|$)`)
	for _, v := range t.Vhosts {
		if !affected.MatchString(v.BrokerVersion) || slices.ContainsFunc(v.Bindings, func(b amqpside.Binding) bool { return len(b.Arguments) > 0 }) {
			return
		}
	}
	for i := range t.Vhosts {
		t.Vhosts[i].BlankBindingArguments = true
	}
}

// Open opens an input file, or stdin for "-", and returns its name for errors.
func Open(path string, stdin io.Reader) (input io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(stdin), inputName(path), nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > amqpside.MaxInputSize {
		return nil, "", InFile(path, amqpside.ErrTooLarge)
	}
	input, err = os.Open(path)
	return input, path, err
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// InFile puts a file's name, and the line if it is known, before an error.
func InFile(name string, err error) error {
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, syntax.Line, syntax.Err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
