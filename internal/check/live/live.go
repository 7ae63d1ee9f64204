// Package live checks a plan on running brokers. It copies each vhost under
// scratch names, sends probes through the copy and compares what arrives.
//
// Each probe travels twice: through RabbitMQ and the bridge, and, without either, to its
// topic. The bridge makes up for wrong subscriptions, so only the second trip
// shows them.
package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
)

const (
	// patience bounds each wait for a broker that has gone quiet.
	patience = 30 * time.Second
	// parallelVhosts hides the time that RabbitMQ takes to add and delete a vhost.
	parallelVhosts = 4
)

// Options steer a check.
type Options struct {
	// Require is the weakest verdict that passes.
	Require prover.Verdict
	// Messages, if there are any, replace the generated probes.
	Messages []probe.Probe
	Seed     uint64
	// Random is how many random probes to draw for each vhost.
	Random int
	Log    *slog.Logger
	Open   target.Opener
	// Sandbox starts a stand-in with one Message VPN, for a config that has no target.
	Sandbox func(vpn string) (open target.Opener, closeSandbox func() error, err error)
}

// Verify checks every vhost. However it ends, it first removes what it made, and
// its error names anything that it could not.
func Verify(ctx context.Context, e *estate.Estate, o Options) (*Result, error) {
	if err := e.Config.Source.NeedManagement(); err != nil {
		return nil, err
	}
	given, err := byVhost(e, o.Messages)
	if err != nil {
		return nil, err
	}
	slots := make(chan struct{}, parallelVhosts)
	if e.Config.HasTarget() {
		slots = make(chan struct{}, 1) // SEMP's rate limit is for the whole broker
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	vhosts, leftovers := make([]Vhost, len(e.Plan.Vhosts)), make([]error, len(e.Plan.Vhosts))
	var running sync.WaitGroup
	for i, p := range e.Plan.Vhosts {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			var undo cleanup
			s, err := newSubject(e.Config, p)
			if err == nil {
				vhosts[i], err = s.check(ctx, o, given[p.Name], &undo)
			}
			if err != nil {
				abort(fmt.Errorf("vhost %q: %w", p.Name, err))
			}
			leftovers[i] = undo.run(context.WithoutCancel(ctx))
		})
	}
	running.Wait()
	if left := errors.Join(leftovers...); left != nil {
		if cause := context.Cause(ctx); cause != nil {
			o.Log.Error("the check was cut short", "cause", cause)
		}
		return nil, left
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return newResult(vhosts, o, e.Config.HasTarget()), nil
}

func byVhost(e *estate.Estate, messages []probe.Probe) (map[string][]probe.Probe, error) {
	given := map[string][]probe.Probe{}
	for _, p := range e.Plan.Vhosts {
		given[p.Name] = nil
	}
	for i, m := range messages {
		if m.Vhost == "" && len(e.Plan.Vhosts) == 1 {
			m.Vhost = e.Plan.Vhosts[0].Name
		}
		if _, known := given[m.Vhost]; !known {
			return nil, fmt.Errorf(`message %d: its "vhost" must be one of the topology's, and is %q`, i+1, m.Vhost)
		}
		given[m.Vhost] = append(given[m.Vhost], m)
	}
	return given, nil
}
