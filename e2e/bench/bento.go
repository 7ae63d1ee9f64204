package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// bentoInFlight is how many sends Bento has open at once. Each has a goroutine, so order is lost.
const bentoInFlight = prefetch

// Without auto_ack, Bento acknowledges a delivery when its output has the target's outcome.
const bentoTemplate = `http:
  enabled: false
metrics:
  none: {}
input:
  amqp_0_9:
    urls: [%q]
    queue: %q
    prefetch_count: %d
    auto_ack: false
output:
  amqp_1:
    urls: [%q]
    target_address: %q
    max_in_flight: %d
`

// bentoStream enters Bento, into the sandbox, and is nil if there is no binary.
func (l *lab) bentoStream(backlog load) entrant {
	if l.bento == "" {
		return nil
	}
	return func(ctx context.Context) (*contender, error) {
		source, err := l.newSource(ctx, 1)
		if err != nil {
			return nil, err
		}
		target, err := l.startSandbox(ctx, 1)
		if err != nil {
			return nil, err
		}
		address, err := target.createQueue(ctx, queueName(0))
		if err != nil {
			return nil, err
		}
		configFile := filepath.Join(l.dir, source.name+".yaml")
		config := fmt.Appendf(nil, bentoTemplate, source.url, queueName(0), prefetch, target.amqpURL(), address, bentoInFlight)
		if err := os.WriteFile(configFile, config, 0o600); err != nil {
			return nil, err
		}
		return &contender{
			name: "Bento", messages: backlog.messages, copies: 1, sink: target,
			preload: source.preloader(backlog), start: l.service(l.bento, "-c", configFile),
		}, nil
	}
}
