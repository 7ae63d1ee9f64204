package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

const configTemplate = `source {
  urls     = [%q]
  prefetch = %d
  %s
}
target {
%s
}
`

var bridging = regexp.MustCompile(`msg=bridging`)

// bridge enters the binary under test.
func (l *lab) bridge(backlog load, t topology, newSink sinkMaker) entrant {
	return l.bridgeOf("topicbridge", l.binary, backlog, t, newSink)
}

// releasedBridge enters the release's binary, and is nil if there is none.
func (l *lab) releasedBridge(backlog load, t topology, newSink sinkMaker) entrant {
	if l.release == "" {
		return nil
	}
	return l.bridgeOf("the release", l.release, backlog, t, newSink)
}

func (l *lab) bridgeOf(name, binary string, backlog load, t topology, newSink sinkMaker) entrant {
	return func(ctx context.Context) (*contender, error) {
		source, err := l.newSource(ctx, t.declaredQueues())
		if err != nil {
			return nil, err
		}
		target, err := newSink(ctx, t.fedQueues)
		if err != nil {
			return nil, err
		}
		args, err := l.installBridge(ctx, binary, source, t, target)
		if err != nil {
			return nil, err
		}
		start := func(context.Context) (func() error, error) {
			p, err := l.startProcess(binary, args...)
			if err != nil {
				return nil, err
			}
			return p.Stop, nil
		}
		return &contender{
			name: name, source: source, backlog: backlog, sink: target,
			copies: t.fedQueues, unconsumed: t.declaredQueues(), start: start,
		}, nil
	}
}

// installBridge runs the bridge once, which makes the tap and the twins, and returns the
// arguments that run it again.
func (l *lab) installBridge(ctx context.Context, binary string, source *vhost, t topology, target sink) ([]string, error) {
	topologyAttribute, err := l.provideTopology(source, t)
	if err != nil {
		return nil, err
	}
	configFile := filepath.Join(l.dir, source.name+".hcl")
	attributes, flags := target.bridgeTarget()
	config := fmt.Appendf(nil, configTemplate, source.url, prefetch, topologyAttribute, attributes)
	if err := os.WriteFile(configFile, config, 0o600); err != nil {
		return nil, err
	}
	args := []string{"run", "-c", configFile}
	p, err := l.startBridge(ctx, binary, append(args, flags...))
	if err != nil {
		return nil, err
	}
	return args, p.Stop()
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

// startBridge returns once the bridge is consuming.
func (l *lab) startBridge(ctx context.Context, binary string, args []string) (*child.Process, error) {
	p, err := l.startProcess(binary, args...)
	if err != nil {
		return nil, err
	}
	_, err = p.Await(ctx, bridging)
	return p, err
}
