package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	memoryInterval = 250 * time.Millisecond
	// neverStall stands for a target that takes everything.
	neverStall = 0
)

var (
	smallMessages = load{messages: 5000, size: 100}
	largeMessages = load{messages: 100, size: 8 * mib}
)

// memoryRun is a bridge that has just started on a backlog. The memory cases run once whatever
// -runs says, since their backlogs are slow to preload.
type memoryRun struct {
	backlog []load
	target  sandboxSink
	pid     int
}

func (l *lab) startMemoryRun(ctx context.Context, stallAfter int64, unscaled ...load) (*memoryRun, error) {
	target, err := l.startSandbox(ctx, 1)
	if err != nil {
		return nil, err
	}
	if stallAfter != neverStall {
		target.amqpAddress, err = l.startStallingProxy(target.amqpAddress, stallAfter)
		if err != nil {
			return nil, err
		}
	}
	d, err := l.deploy(ctx, l.binary, oneQueue, target)
	if err != nil {
		return nil, err
	}
	var backlog []load
	for _, part := range unscaled {
		scaled := l.scaledLoad(part)
		if err := d.source.preload(ctx, scaled); err != nil {
			return nil, err
		}
		backlog = append(backlog, scaled)
	}
	bridge, err := d.startBridge(ctx)
	if err != nil {
		return nil, err
	}
	return &memoryRun{backlog: backlog, target: target, pid: bridge.Pid()}, nil
}

func (l *lab) longBacklogMemory(ctx context.Context) ([]row, error) {
	// This is enough for the handshake and the first few hundred messages.
	const stallAfter = 64 * kib
	run, err := l.startMemoryRun(ctx, stallAfter, load{messages: 1_000_000, size: 100})
	if err != nil {
		return nil, err
	}
	stalled, err := run.stalled(ctx, 1, l.scaled(20))
	return []row{stalled}, err
}

func largeMessageMemory(backlog ...load) measurer {
	return func(l *lab, ctx context.Context) ([]row, error) {
		run, err := l.startMemoryRun(ctx, neverStall, backlog...)
		if err != nil {
			return nil, err
		}
		flowing, err := run.flowing(ctx)
		if err != nil {
			return nil, err
		}
		l.close()

		// The small messages get through, so the bridge is at full speed when the large ones come.
		stallAfter := int64(largeMessages.size/2) * int64(max(1, l.scale))
		run, err = l.startMemoryRun(ctx, stallAfter, backlog...)
		if err != nil {
			return nil, err
		}
		small := run.messages() - l.scaled(largeMessages.messages)
		stalled, err := run.stalled(ctx, small, l.scaled(8))
		return []row{flowing, stalled}, err
	}
}

func (r *memoryRun) flowing(ctx context.Context) (row, error) {
	if err := awaitArrivals(ctx, r.target, r.messages()); err != nil {
		return row{}, err
	}
	peak, err := r.peak()
	return memoryTable.row(r.title(), "flowing", peak), err
}

// stalled waits for the messages that pass before the stall. It then takes three times so many
// samples, since the peak alone does not tell whether memory is still growing.
func (r *memoryRun) stalled(ctx context.Context, passing, samples int) (row, error) {
	if err := awaitArrivals(ctx, r.target, passing); err != nil {
		return row{}, err
	}
	var thirds []string
	for range 3 {
		highest, err := r.highestResident(ctx, samples)
		if err != nil {
			return row{}, err
		}
		thirds = append(thirds, figure(highest))
	}
	arrived, err := r.target.arrived(ctx)
	if err != nil {
		return row{}, err
	}
	if arrived >= r.messages() {
		return row{}, fmt.Errorf("the target did not stall: it has all %d messages", arrived)
	}
	peak, err := r.peak()
	watched := time.Duration(len(thirds)*samples) * memoryInterval
	course := fmt.Sprintf("%s (%s in the thirds of %g s)", peak, strings.Join(thirds, ", "), watched.Seconds())
	return memoryTable.row(r.title(), "stalled", course), err
}

func (r *memoryRun) highestResident(ctx context.Context, samples int) (float64, error) {
	var resident series
	for range samples {
		if err := sleep(ctx, memoryInterval); err != nil {
			return 0, err
		}
		sample, err := memoryOf(r.pid, "VmRSS")
		if err != nil {
			return 0, err
		}
		resident = append(resident, sample)
	}
	return slices.Max(resident), nil
}

func (r *memoryRun) peak() (string, error) {
	peak, err := memoryOf(r.pid, "VmHWM")
	return figure(peak) + " MiB", err
}

func (r *memoryRun) messages() (total int) {
	for _, part := range r.backlog {
		total += part.messages
	}
	return total
}

func (r *memoryRun) title() string {
	var parts []string
	for _, part := range r.backlog {
		parts = append(parts, part.String())
	}
	return strings.Join(parts, ", then ")
}
