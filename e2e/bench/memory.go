package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

const (
	memoryInterval = 250 * time.Millisecond
	// flatGrowth is how far the last third of the samples may rise above the middle third.
	flatGrowth = 1.05
)

// stalledMemory runs once whatever -runs says, since so large a backlog is slow to preload.
func (l *lab) stalledMemory(ctx context.Context) (row, error) {
	backlog := load{messages: l.scaled(1_000_000), size: 100}
	source, err := l.newSource(ctx, 0)
	if err != nil {
		return row{}, err
	}
	target, err := l.startSandbox(ctx, 1)
	if err != nil {
		return row{}, err
	}
	if target.amqpAddress, err = l.startStallingProxy(target.amqpAddress); err != nil {
		return row{}, err
	}
	args, err := l.installBridge(ctx, l.binary, source, topology{fedQueues: 1}, target)
	if err != nil {
		return row{}, err
	}
	if err := source.preload(ctx, backlog); err != nil {
		return row{}, err
	}
	bridge, err := l.startBridge(ctx, l.binary, args)
	if err != nil {
		return row{}, err
	}

	third := max(2, l.scaled(20))
	var resident series
	for range 3 * third {
		if err := sleep(ctx, memoryInterval); err != nil {
			return row{}, err
		}
		mib, err := memoryOf(bridge, "VmRSS")
		if err != nil {
			return row{}, err
		}
		resident = append(resident, mib)
	}
	peak, err := memoryOf(bridge, "VmHWM")
	if err != nil {
		return row{}, err
	}
	arrived, err := target.arrived(ctx)
	if err != nil {
		return row{}, err
	}
	if arrived == 0 || arrived >= backlog.messages {
		return row{}, fmt.Errorf("the target did not stall midway: it has %d of %d messages", arrived, backlog.messages)
	}

	first, middle, last := slices.Max(resident[:third]), slices.Max(resident[third:2*third]), slices.Max(resident[2*third:])
	return row{
		title: fmt.Sprintf("Memory, backlog of %d × %d B, stalled target", backlog.messages, backlog.size),
		bridge: fmt.Sprintf("peak %.1f MiB; %.1f, %.1f, %.1f MiB in each third of %s",
			peak, first, middle, last, time.Duration(len(resident))*memoryInterval),
		goal: verdict("under 100 MiB", peak < 100) + "; " + verdict("flat", last <= middle*flatGrowth),
	}, nil
}

// memory reads a field of the process's status in /proc, in MiB.
func memoryOf(p *child.Process, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("read %s: %w", field, err)
	}
	return kibibytes / kib, nil
}
