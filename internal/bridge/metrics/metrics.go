// Package metrics serves a running bridge's Prometheus metrics and health checks.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"strings"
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
	registry.MustRegister(collector{stats}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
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
	copies     = describe("copies_total", "Copies for twins, by way: subscription, direct or parked.", "way")
	returned   = describe("returned_total", "Messages carried from the target to RabbitMQ.")
	retries    = describe("retries_total", "Pauses after the target failed or refused a message.")
	reconnects = describe("reconnects_total", "Attempts to connect to RabbitMQ again.")
	gaps       = describe("tap_gaps_total", "Times the tap or an overflow queue was found deleted, each with messages missed.")
	blind      = describe("blind_intervals_total", "Intervals in which a twin may have missed messages. The queue \"\" has none.", "queue")
	connected  = describe("connected", "1 while the bridge is connected to RabbitMQ.")
	holding    = describe("holding", "1 while the target cannot be reached or refuses messages.")
	tapDepth   = describe("tap_messages", "Messages waiting in the tap, besides those the bridge holds.")
	parked     = describe("parked_messages", "Messages in the parked queue.")
	waiting    = describe("waiting_messages", "Copies that wait on RabbitMQ for a twin that refuses, by queue. The queue \"\" has none.", "queue")
	drift      = describe("drift", "Differences between RabbitMQ and the definitions file.")
	unapplied  = describe("target_changes", "Changes that apply would make to the twins.")
)

type collector struct{ stats *bridge.Stats }

// Describe leaves the collector unchecked: its vhosts are known only as it runs.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, v := range c.stats.Snapshot() {
		emit := func(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
			labels = append([]string{v.Name}, labels...)
			for i := range labels {
				labels[i] = strings.ToValidUTF8(labels[i], "?")
			}
			out <- prometheus.MustNewConstMetric(d, kind, value, labels...)
		}
		count := func(d *prometheus.Desc, n uint64, labels ...string) {
			emit(d, prometheus.CounterValue, float64(n), labels...)
		}
		for name, x := range v.Exchanges {
			count(messages, x.Bridged, name, "bridged")
			count(messages, x.Parked, name, "parked")
		}
		var total bridge.QueueCounts
		count(blind, 0, "") // so that an alert can see the first one rise from somewhere
		for _, q := range v.Queues {
			if q.Blind > 0 {
				count(blind, q.Blind, q.Name)
			}
			total.Subscribed, total.Direct, total.Parked = total.Subscribed+q.Subscribed, total.Direct+q.Direct, total.Parked+q.Parked
		}
		emit(waiting, prometheus.GaugeValue, 0, "")
		for name, copies := range v.Waiting {
			emit(waiting, prometheus.GaugeValue, float64(copies), string(name))
		}
		count(copies, total.Subscribed, "subscription")
		count(copies, total.Direct, "direct")
		count(copies, total.Parked, "parked")
		count(returned, v.Returned)
		for d, value := range limitGauges(v) {
			emit(d, prometheus.GaugeValue, float64(value))
		}
		count(retries, v.Retries)
		count(reconnects, v.Reconnects)
		count(gaps, v.Gaps)
		for d, value := range map[*prometheus.Desc]int{
			connected: oneIf(v.Connected), holding: oneIf(v.Held != ""), tapDepth: v.TapDepth, parked: v.ParkedDepth, drift: v.Drift, unapplied: v.TargetChanges,
		} {
			emit(d, prometheus.GaugeValue, float64(value))
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
