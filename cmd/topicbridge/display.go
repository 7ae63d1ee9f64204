package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const (
	redrawInterval = 250 * time.Millisecond
	logInterval    = 10 * time.Second
)

// display shows a running bridge: as live counts on a terminal, and as log
// lines anywhere else.
type display struct {
	out    io.Writer
	log    *slog.Logger
	stats  *bridge.Stats
	live   *term.Live // nil without a terminal
	logged map[string]uint64
}

func newDisplay(out io.Writer, logFormat string) *display {
	d := &display{out: out, stats: new(bridge.Stats), logged: map[string]uint64{}}
	if term.Detect(out).Interactive && logFormat == "text" {
		d.live = term.NewLive(out)
		out = d.live
	}
	d.log = newLogger(out, logFormat)
	return d
}

func newLogger(w io.Writer, format string) *slog.Logger {
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, nil))
	}
	return slog.New(slog.NewTextHandler(w, nil))
}

// follow shows progress until a signal comes, or returns false once ctx has ended.
func (d *display) follow(ctx context.Context, signals <-chan os.Signal) bool {
	interval, show := logInterval, d.logProgress
	if d.live != nil {
		interval, show = redrawInterval, d.draw
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			show()
		case <-signals:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

func (d *display) finish() {
	if d.live != nil {
		d.draw()
	}
	for _, v := range d.stats.Snapshot() {
		d.log.Info("stopped", totals(v)...)
	}
}

func (d *display) logProgress() {
	for _, v := range d.stats.Snapshot() {
		if total := v.Forwarded + v.Parked; total != d.logged[v.Name] {
			d.logged[v.Name] = total
			d.log.Info("progress", totals(v)...)
		}
	}
}

func totals(v bridge.VhostCounts) []any {
	attributes := []any{"vhost", v.Name, "bridged", v.Forwarded, "parked", v.Parked}
	if v.Breaches > 0 {
		attributes = append(attributes, "broken_promises", v.Breaches)
	}
	return attributes
}

func (d *display) draw() { d.live.Show(countsTable(d.stats.Snapshot(), term.Detect(d.out))) }

// countsTable lists each vhost's queues, or the busiest if they do not all fit.
func countsTable(vhosts []bridge.VhostCounts, screen term.Screen) []string {
	const numbers, overhead = 3 * 11, 4
	nameWidth := min(max(screen.Width-numbers-3, 10), 44)
	rows := max((screen.Height-2)/max(len(vhosts), 1)-overhead, 1)
	var lines []string
	for _, v := range vhosts {
		title := fmt.Sprintf("vhost %s: %d republished, %d parked", term.Clean(v.Name), v.Forwarded, v.Parked)
		if v.Breaches > 0 {
			title += fmt.Sprintf("; %d broke a promise about keys", v.Breaches)
		}
		if len(v.Waiting) > 0 {
			title += "; " + term.Count(len(v.Waiting), "twin") + " behind"
		}
		if v.Held != "" {
			title += "; HOLDING: " + term.Clean(v.Held)
		}
		lines = append(lines, "", title, fmt.Sprintf("  %s %10s %10s %10s", term.Pad("QUEUE", nameWidth), "BY TOPIC", "BY NAME", "PARKED"))
		if len(v.Queues) > rows {
			slices.SortStableFunc(v.Queues, func(a, b bridge.QueueCounts) int {
				return cmp.Compare(b.Subscribed+b.ByName+b.Parked, a.Subscribed+a.ByName+a.Parked)
			})
		}
		for _, q := range v.Queues[:min(rows, len(v.Queues))] {
			name, _ := term.Cut(term.Clean(q.Name), nameWidth)
			lines = append(lines, fmt.Sprintf("  %s %10d %10d %10d", term.Pad(name, nameWidth), q.Subscribed, q.ByName, q.Parked))
		}
		if hidden := len(v.Queues) - rows; hidden > 0 {
			lines = append(lines, fmt.Sprintf("  and %d quieter queues", hidden))
		}
	}
	return lines
}
