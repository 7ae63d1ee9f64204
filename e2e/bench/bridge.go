package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

const configTemplate = `source {
  urls        = [%q]
  definitions = %q
  prefetch    = %d
}
target {
%s
}
`

var bridging = regexp.MustCompile(`msg=bridging`)

func (l *lab) bridge(backlog load, t topology, newSink sinkMaker) entrant {
	return func(ctx context.Context) (*contender, error) {
		source, err := l.newSource(ctx, 0)
		if err != nil {
			return nil, err
		}
		target, err := newSink(ctx, t.fedQueues)
		if err != nil {
			return nil, err
		}
		args, err := l.installBridge(ctx, source, t, target)
		if err != nil {
			return nil, err
		}
		start := func(context.Context) (func() error, error) {
			p, err := l.startProcess(args...)
			if err != nil {
				return nil, err
			}
			return p.Stop, nil
		}
		return &contender{name: "topicbridge", source: source, backlog: backlog, sink: target, copies: t.fedQueues, start: start}, nil
	}
}

// installBridge runs the bridge once, which makes the tap and the twins, and returns the
// arguments that run it again.
func (l *lab) installBridge(ctx context.Context, source *vhost, t topology, target sink) ([]string, error) {
	export, err := t.export(source.name)
	if err != nil {
		return nil, err
	}
	exportFile, configFile := filepath.Join(l.dir, source.name+".json"), filepath.Join(l.dir, source.name+".hcl")
	attributes, flags := target.bridgeTarget()
	config := fmt.Appendf(nil, configTemplate, source.url, exportFile, prefetch, attributes)
	if err := errors.Join(os.WriteFile(exportFile, export, 0o600), os.WriteFile(configFile, config, 0o600)); err != nil {
		return nil, err
	}
	args := []string{"run", "-c", configFile}
	p, err := l.startBridge(ctx, append(args, flags...))
	if err != nil {
		return nil, err
	}
	return args, p.Stop()
}

// startBridge returns once the bridge is consuming.
func (l *lab) startBridge(ctx context.Context, args []string) (*child.Process, error) {
	p, err := l.startProcess(args...)
	if err != nil {
		return nil, err
	}
	_, err = p.Await(ctx, bridging)
	return p, err
}
