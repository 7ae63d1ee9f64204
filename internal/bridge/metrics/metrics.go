// Package metrics serves a running bridge's Prometheus metrics and health checks.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/topicbridge/topicbridge/internal/bridge"
)

// Listen serves /metrics, /healthz and /readyz until the server is closed.
func Listen(address string, stats *bridge.Stats) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(newCollector(stats.Snapshot, maxQueues), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if reasons := notReady(stats); len(reasons) > 0 {
			http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	return server, nil
}

func notReady(stats *bridge.Stats) (reasons []string) {
	if !stats.Started() {
		return []string{"starting"}
	}
	for _, v := range stats.Snapshot() {
		if !v.Connected {
			reasons = append(reasons, fmt.Sprintf("vhost %q is not connected to RabbitMQ", v.Name))
		} else if v.Held != "" {
			reasons = append(reasons, fmt.Sprintf("vhost %q is held up by the target", v.Name))
		}
	}
	return reasons
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("topicbridge_"+name, help, append([]string{"vhost"}, labels...), nil)
}

var (
	messages   = describe("messages_total", "Messages acknowledged to RabbitMQ, by outcome: bridged or parked.", "exchange", "outcome")
	breaches   = describe("broken_promises_total", "Messages whose routing keys broke their exchange's key or max_key_words.", "exchange")
	copies     = describe("copies_total", "Copies for twins, by way: subscription, direct or parked.", "way")
	returned   = describe("returned_total", "Messages carried from the target to RabbitMQ.")
	replies    = describe("replies_total", "Replies to requests that crossed, by direction and outcome: delivered, caller_gone, forged, refused or parked.", "direction", "outcome")
	retries    = describe("retries_total", "Pauses after the target failed or refused a message.")
	reconnects = describe("reconnects_total", "Attempts to connect to RabbitMQ again.")
	gaps       = describe("tap_gaps_total", "Times the tap, an overflow queue or the way for replies was found deleted, each with messages missed.")
	connected  = describe("connected", "1 while the bridge is connected to RabbitMQ.")
	holding    = describe("holding", "1 while the target cannot be reached or refuses messages.")
	tapDepth   = describe("tap_messages", "Messages waiting in the tap, besides those the bridge holds.")
	parked     = describe("parked_messages", "Messages in the parked queue.")
	drift      = describe("drift", "Differences between RabbitMQ and the definitions file.")
	unapplied  = describe("target_changes", "Changes that apply would make to the twins.")
)

type collector struct {
	snapshot func() []bridge.VhostCounts

	mu     sync.Mutex // one scrape at a time
	queues *queueSeries
}

func newCollector(snapshot func() []bridge.VhostCounts, maxQueues int) *collector {
	return &collector{snapshot: snapshot, queues: newQueueSeries(maxQueues)}
}

// Describe leaves the collector unchecked: its vhosts are known only as it runs.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, v := range c.snapshot() {
		series := emitter{out: out, vhost: v.Name}
		emitTotals(series, v)
		c.queues.emit(series, v)
	}
}

func emitTotals(series emitter, v bridge.VhostCounts) {
	for name, x := range v.Exchanges {
		series.counter(messages, x.Forwarded, name, "bridged")
		series.counter(messages, x.Parked, name, "parked")
		if x.Breaches > 0 {
			series.counter(breaches, x.Breaches, name)
		}
	}
	series.counter(breaches, 0, "") // so that the vhost's sum rises with the first one
	series.byWay(copies, v.Copies)
	series.counter(returned, v.Returned)
	for _, kind := range bridge.ReplyKinds() {
		series.counter(replies, v.Replies[kind], string(kind.Direction), string(kind.Outcome))
	}
	series.counter(retries, v.Retries)
	series.counter(reconnects, v.Reconnects)
	series.counter(gaps, v.Gaps)
	for d, value := range limitGauges(v) {
		series.gauge(d, value)
	}
	for d, value := range map[*prometheus.Desc]int{
		connected: oneIf(v.Connected), holding: oneIf(v.Held != ""), tapDepth: v.TapDepth, parked: v.ParkedDepth, drift: v.Drift, unapplied: v.TargetChanges,
	} {
		series.gauge(d, int64(value))
	}
}

// emitter writes the series of one vhost.
type emitter struct {
	out   chan<- prometheus.Metric
	vhost string
}

func (e emitter) counter(d *prometheus.Desc, n uint64, labels ...string) {
	e.emit(d, prometheus.CounterValue, float64(n), labels)
}

func (e emitter) gauge(d *prometheus.Desc, n int64, labels ...string) {
	e.emit(d, prometheus.GaugeValue, float64(n), labels)
}

// byWay is for a metric whose first label is the way.
func (e emitter) byWay(d *prometheus.Desc, c bridge.CopyCounts, labels ...string) {
	for way, n := range map[string]uint64{"subscription": c.Subscribed, "direct": c.ByName, "parked": c.Parked} {
		e.counter(d, n, append([]string{way}, labels...)...)
	}
}

func (e emitter) emit(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	labels = append([]string{e.vhost}, labels...)
	for i := range labels {
		labels[i] = strings.ToValidUTF8(labels[i], "?")
	}
	e.out <- prometheus.MustNewConstMetric(d, kind, value, labels...)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
