package main

import "context"

// bridge enters the binary under test.
func (l *lab) bridge(backlog load, t topology, newSink sinkMaker) entrant {
	return l.bridgeOf("topicbridge", l.binary, backlog, t, newSink)
}

// releasedBridge enters the release's binary, and is nil if there is none.
func (l *lab) releasedBridge(backlog load, t topology, newSink sinkMaker) entrant {
	if l.release == "" {
		return nil
	}
	return l.bridgeOf("the release", l.release, backlog, t, newSink)
}

func (l *lab) bridgeOf(name, binary string, backlog load, t topology, newSink sinkMaker) entrant {
	return func(ctx context.Context) (*contender, error) {
		target, err := newSink(ctx, t.fedQueues)
		if err != nil {
			return nil, err
		}
		d, err := l.deploy(ctx, binary, t, target)
		if err != nil {
			return nil, err
		}
		return &contender{
			name: name, messages: backlog.messages, copies: t.fedQueues, sink: target,
			preload: d.source.preloader(backlog), start: l.service(binary, d.args("run")...),
			tidy: func(context.Context) error { return d.source.purge(t.declaredQueues()) },
		}, nil
	}
}
