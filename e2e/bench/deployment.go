package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

const brokersTemplate = `source {
  urls     = [%q]
  prefetch = %d
  %s
}
target {
%s
}
`

// deployment is a bridge's config, with the tap and the twins that its first run made.
type deployment struct {
	lab        *lab
	binary     string
	source     *vhost
	brokers    string // the config's source and target blocks
	configFile string
}

// deploy makes a vhost with the topology, and a deployment for it.
func (l *lab) deploy(ctx context.Context, binary string, t topology, target sink) (*deployment, error) {
	source, err := l.newSource(ctx, t.declaredQueues())
	if err != nil {
		return nil, err
	}
	return l.deployOn(ctx, binary, source, t, target)
}

// deployOn runs the bridge once, and stops it.
func (l *lab) deployOn(ctx context.Context, binary string, source *vhost, t topology, target sink) (*deployment, error) {
	topologyAttribute, err := l.provideTopology(source, t)
	if err != nil {
		return nil, err
	}
	attributes, flags := target.bridgeTarget()
	d := &deployment{
		lab: l, binary: binary, source: source,
		brokers:    fmt.Sprintf(brokersTemplate, source.url, prefetch, topologyAttribute, attributes),
		configFile: filepath.Join(l.dir, source.name+".hcl"),
	}
	if err := d.configure(t.rules); err != nil {
		return nil, err
	}
	p, err := d.startBridge(ctx, flags...)
	if err != nil {
		return nil, err
	}
	return d, p.Stop()
}

// provideTopology returns the attribute of the config's source block that leads to the topology.
func (l *lab) provideTopology(source *vhost, t topology) (string, error) {
	if t.live {
		return fmt.Sprintf("management = %q", l.broker.ManagementURL), nil
	}
	export, err := t.export(source.name)
	if err != nil {
		return "", err
	}
	file := filepath.Join(l.dir, source.name+".json")
	return fmt.Sprintf("definitions = %q", file), os.WriteFile(file, export, 0o600)
}

// configure writes the config with these exchange and queue blocks.
func (d *deployment) configure(rules string) error {
	return os.WriteFile(d.configFile, []byte(d.brokers+rules), 0o600)
}

// args returns a command line that uses the config.
func (d *deployment) args(words ...string) []string {
	return append(words, "-c", d.configFile)
}

// startBridge returns once the bridge is consuming.
func (d *deployment) startBridge(ctx context.Context, flags ...string) (*child.Process, error) {
	p, err := d.lab.startProcess(d.binary, append(d.args("run"), flags...)...)
	if err != nil {
		return nil, err
	}
	return p, p.AwaitBridging(ctx)
}
