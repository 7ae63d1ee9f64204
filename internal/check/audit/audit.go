// Package audit compares the plan with real traffic, as RabbitMQ's firehose
// reports it. It publishes nothing.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/firehose"
	"github.com/topicbridge/topicbridge/internal/estate"
)

// silenceWarning is how long to hear nothing before telling the operator why that may be.
const silenceWarning = 10 * time.Second

// Options steer an audit. With neither For nor Count, it runs until its context ends.
type Options struct {
	Estate *estate.Estate
	For    time.Duration
	Count  int64   // of messages, over all vhosts
	Sample *Sample // collects the distinct messages, unless nil
	Log    *slog.Logger
}

// Run listens to every vhost of the plan. If it fails once it is listening, it
// returns what it saw together with the error.
func Run(ctx context.Context, o Options) (*traffic.Report, error) {
	if err := o.Estate.Config.Source.NeedAMQP(); err != nil {
		return nil, err
	}
	if err := firehose.CheckTracing(ctx, o.Estate.Config.Source.Management, vhostNames(o.Estate), o.Log); err != nil {
		return nil, err
	}
	directory := openDirectory(ctx, o.Estate.Config.Source.Management)
	defer directory.close()
	budget := &budget{limit: o.Count}
	var listeners []*listener
	var vhosts []*clients
	for _, plan := range o.Estate.Plan.Vhosts {
		l, err := newListener(ctx, o, plan, budget, directory.latest)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", plan.Name, err)
		}
		defer l.conn.Close()
		listeners, vhosts = append(listeners, l), append(vhosts, l.clients)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if o.For > 0 {
		defer time.AfterFunc(o.For, stop).Stop()
	}
	o.Log.Info("listening", "vhosts", len(listeners))
	defer time.AfterFunc(silenceWarning, func() {
		if budget.taken.Load() == 0 {
			o.Log.Warn("nothing has arrived yet", "advice", firehose.TracingAdvice(vhostNames(o.Estate)))
		}
	}).Stop()

	report := &traffic.Report{FormatVersion: traffic.FormatVersion}
	failures := make([]error, len(listeners))
	var running sync.WaitGroup
	if len(listeners) > 0 { // or nothing would end it
		running.Go(func() { directory.follow(ctx, vhosts) })
	}
	for i, l := range listeners {
		running.Go(func() {
			defer stop() // the count was reached, or the report would be incomplete
			if err := l.listen(ctx); err != nil {
				failures[i] = fmt.Errorf("vhost %q: %w", l.tally.vhost.Name, err)
			}
		})
	}
	running.Wait()
	directory.finish(ctx, vhosts)
	for _, l := range listeners {
		report.Vhosts = append(report.Vhosts, l.result())
	}
	if err := errors.Join(failures...); err != nil || budget.taken.Load() > 0 {
		return report, err
	}
	return report, fmt.Errorf("saw no message: either nothing was published, or tracing is off.\n%s", firehose.TracingAdvice(vhostNames(o.Estate)))
}

// budget shares out Options.Count among the vhosts.
type budget struct {
	limit int64 // zero for none
	taken atomic.Int64
}

func (b *budget) take() bool  { return b.taken.Add(1) <= b.limit || b.limit == 0 }
func (b *budget) spent() bool { return b.limit > 0 && b.taken.Load() >= b.limit }

func vhostNames(e *estate.Estate) []string {
	var names []string
	for _, p := range e.Plan.Vhosts {
		names = append(names, p.Name)
	}
	return names
}
