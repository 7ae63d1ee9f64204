package main

import (
	"context"
	"fmt"
	"strings"
)

var oneQueue = topology{fedQueues: 1}

// field is the contenders of one row of the rates table. Any but the bridge may be nil.
type field struct {
	bare, shovel, bento, release, bridge entrant
}

// standings is what a field measured.
type standings struct {
	bare, shovel, bento, release, bridge result
}

// usualField has all but Bento.
func (l *lab) usualField(backlog load, t topology, newSink sinkMaker) field {
	return field{
		bare:    l.bareConsumer(backlog),
		shovel:  l.shovels(backlog, t.fedQueues, newSink),
		release: l.releasedBridge(backlog, t, newSink),
		bridge:  l.bridge(backlog, t, newSink),
	}
}

func (l *lab) raceField(ctx context.Context, f field) (standings, error) {
	results, err := l.race(ctx, f.bare, f.shovel, f.bento, f.release, f.bridge)
	if err != nil {
		return standings{}, err
	}
	return standings{bare: results[0], shovel: results[1], bento: results[2], release: results[3], bridge: results[4]}, nil
}

func (s standings) row(title string) row {
	var ratios []string
	for _, peer := range []result{s.shovel, s.bento, s.release} {
		if len(peer.rates) > 0 {
			ratios = append(ratios, times(s.bridge.rates.over(peer.rates))+" "+peer.name)
		}
	}
	if len(s.bare.rates) > 0 {
		ratios = append(ratios, percent(s.bridge.rates.over(s.bare.rates))+" of bare")
	}
	return ratesTable.row(title, s.bare.rates.format(), s.shovel.rates.format(), s.bento.rates.format(),
		s.release.rates.format(), s.bridge.rates.format(), strings.Join(ratios, ", "))
}

func (l *lab) intoRabbitMQ(ctx context.Context) ([]row, error) {
	backlog := l.scaledLoad(load{messages: 15_000, size: kib})
	s, err := l.raceField(ctx, l.usualField(backlog, oneQueue, l.newRabbitSink))
	if err != nil {
		return nil, err
	}
	return []row{s.row("Into RabbitMQ 4, 1 KiB")}, nil
}

func intoSandbox(unscaled load) measurer {
	return func(l *lab, ctx context.Context) ([]row, error) {
		backlog := l.scaledLoad(unscaled)
		f := l.usualField(backlog, oneQueue, l.newSandboxSink)
		f.bento = l.bentoStream(backlog)
		s, err := l.raceField(ctx, f)
		if err != nil {
			return nil, err
		}
		rows := []row{s.row("Into the sandbox, " + backlog.sizeName())}
		return append(rows, cpuRows(backlog, s.bridge, s.bento)...), nil
	}
}

func (l *lab) fanOut(ctx context.Context) ([]row, error) {
	const queues = 10
	f := l.usualField(l.scaledLoad(load{messages: 30_000, size: kib}), topology{fedQueues: queues}, l.newSandboxSink)
	// The shovels move ten copies of each message, so they would take long over the others' backlog.
	f.shovel = l.shovels(l.scaledLoad(load{messages: 2000, size: kib}), queues, l.newSandboxSink)
	s, err := l.raceField(ctx, f)
	if err != nil {
		return nil, err
	}
	return []row{s.row("One exchange to 10 queues, 1 KiB")}, nil
}

// withManagement runs the bridge as it is usually deployed, following a live broker.
func (l *lab) withManagement(ctx context.Context) ([]row, error) {
	backlog := l.scaledLoad(load{messages: 30_000, size: kib})
	t := topology{fedQueues: 1, live: true}
	s, err := l.raceField(ctx, field{
		release: l.releasedBridge(backlog, t, l.newSandboxSink),
		bridge:  l.bridge(backlog, t, l.newSandboxSink),
	})
	if err != nil {
		return nil, err
	}
	return []row{s.row("With `management`, 1 KiB")}, nil
}

func (l *lab) manyBindings(ctx context.Context) ([]row, error) {
	backlog := l.scaledLoad(load{messages: 30_000, size: kib})
	many := topology{fedQueues: 1, idleQueues: l.scaled(10_000) - 1}
	results, err := l.race(ctx, l.bridge(backlog, many, l.newSandboxSink), l.bridge(backlog, oneQueue, l.newSandboxSink))
	if err != nil {
		return nil, err
	}
	withMany := standings{bridge: results[0]}
	withFew := standings{bridge: results[1]}
	return []row{
		withMany.row(withCommas(many.bindings()) + " bindings, 1 KiB"),
		withFew.row(fmt.Sprintf("%d bindings, in turn with those", oneQueue.bindings())),
	}, nil
}
