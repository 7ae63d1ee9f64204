package main

import (
	"context"
	"fmt"
)

const kib = 1024

type benchCase struct {
	name    string
	measure func(*lab, context.Context) (row, error)
}

var cases = []benchCase{
	{"rabbitmq", (*lab).intoRabbitMQ},
	{"sandbox", intoSandbox("1 KiB", kib, 15_000)},
	{"sandbox-100b", intoSandbox("100 B", 100, 15_000)},
	{"sandbox-64k", intoSandbox("64 KiB", 64*kib, 3000)},
	{"fanout", (*lab).fanOut},
	{"management", (*lab).withManagement},
	{"bindings", (*lab).manyBindings},
	{"latency", (*lab).addedLatency},
	{"memory", (*lab).stalledMemory},
}

func caseNames() []string {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}

// raceAll returns every contender's rates, in the order that rateRow takes.
func (l *lab) raceAll(ctx context.Context, backlog, shovelBacklog load, queues int, newSink sinkMaker) ([]series, error) {
	t := topology{fedQueues: queues}
	return l.race(ctx, l.bareConsumer(backlog), l.shovels(shovelBacklog, queues, newSink),
		l.bridge(backlog, t, newSink), l.releasedBridge(backlog, t, newSink))
}

func (l *lab) intoRabbitMQ(ctx context.Context) (row, error) {
	backlog := load{messages: l.scaled(15_000), size: kib}
	rates, err := l.raceAll(ctx, backlog, backlog, 1, l.newRabbitSink)
	if err != nil {
		return row{}, err
	}
	r, overShovel, _ := rateRow("Into RabbitMQ 4, one queue, 1 KiB", rates)
	r.goal = verdict("1.4× Shovel", overShovel >= 1.4)
	return r, nil
}

func intoSandbox(sizeName string, size, messages int) func(*lab, context.Context) (row, error) {
	return func(l *lab, ctx context.Context) (row, error) {
		backlog := load{messages: l.scaled(messages), size: size}
		rates, err := l.raceAll(ctx, backlog, backlog, 1, l.newSandboxSink)
		if err != nil {
			return row{}, err
		}
		r, overShovel, ofBare := rateRow("Into the sandbox, one queue, "+sizeName, rates)
		r.goal = verdict("2× Shovel", overShovel >= 2) + "; " + verdict("70% of bare", ofBare >= 0.7)
		return r, nil
	}
}

func (l *lab) fanOut(ctx context.Context) (row, error) {
	const queues = 10
	// The shovels move ten copies of each message. A backlog that suits them would be gone too soon
	// to time the others.
	backlog, shovelBacklog := load{messages: l.scaled(15_000), size: kib}, load{messages: l.scaled(2500), size: kib}
	rates, err := l.raceAll(ctx, backlog, shovelBacklog, queues, l.newSandboxSink)
	if err != nil {
		return row{}, err
	}
	r, overShovel, _ := rateRow("Into the sandbox, one exchange to 10 queues, 1 KiB", rates)
	r.goal = verdict("10× Shovel", overShovel >= 10)
	return r, nil
}

// withManagement runs the bridge as it is usually deployed, following a live broker.
func (l *lab) withManagement(ctx context.Context) (row, error) {
	backlog := load{messages: l.scaled(15_000), size: kib}
	t := topology{fedQueues: 1, live: true}
	rates, err := l.race(ctx, l.bridge(backlog, t, l.newSandboxSink), l.releasedBridge(backlog, t, l.newSandboxSink))
	if err != nil {
		return row{}, err
	}
	bridge, release := rates[0], rates[1]
	r := row{title: "Into the sandbox, one declared queue, with management, 1 KiB", bridge: bridge.format(0, "msg/s")}
	r.addRelease(release, bridge)
	return r, nil
}

func (l *lab) manyBindings(ctx context.Context) (row, error) {
	backlog := load{messages: l.scaled(20_000), size: kib}
	few, many := topology{fedQueues: 1}, topology{fedQueues: 1, idleQueues: l.scaled(10_000) - 1}
	rates, err := l.race(ctx, l.bridge(backlog, few, l.newSandboxSink), l.bridge(backlog, many, l.newSandboxSink),
		l.releasedBridge(backlog, many, l.newSandboxSink))
	if err != nil {
		return row{}, err
	}
	withFew, withMany, release := rates[0], rates[1], rates[2]
	ratio := withMany.median() / withFew.median()
	r := row{
		title:  fmt.Sprintf("%d bindings against %d", many.bindings(), few.bindings()),
		bridge: withMany.format(0, "msg/s") + " against " + withFew.format(0, "msg/s"),
		ratio:  fmt.Sprintf("%.0f%%", 100*ratio),
		goal:   verdict("within 10%", ratio >= 0.9),
	}
	r.addRelease(release, withMany)
	return r, nil
}
