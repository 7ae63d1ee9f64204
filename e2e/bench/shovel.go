package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// shovels enters one dynamic shovel for each of the queues.
func (l *lab) shovels(backlog load, queues int, newSink sinkMaker) entrant {
	return func(ctx context.Context) (*contender, error) {
		source, err := l.newSource(ctx, queues)
		if err != nil {
			return nil, err
		}
		target, err := newSink(ctx, queues)
		if err != nil {
			return nil, err
		}
		var parameters []object
		for i := range queues {
			uri, address, err := target.shovelDestination(ctx, queueName(i))
			if err != nil {
				return nil, err
			}
			parameters = append(parameters, object{"component": "shovel", "vhost": source.name, "name": queueName(i), "value": object{
				"src-protocol": "amqp091", "src-uri": source.url, "src-queue": queueName(i), "src-prefetch-count": prefetch,
				"dest-protocol": "amqp10", "dest-uri": uri, "dest-address": address,
				"ack-mode": "on-confirm",
			}})
		}
		definitions, err := json.Marshal(object{"parameters": parameters})
		if err != nil {
			return nil, err
		}
		start := func(ctx context.Context) (running, error) {
			// One import starts them closer together than a request for each would.
			_, err := l.broker.API(ctx, http.MethodPost, "/api/definitions", definitions)
			return running{stop: func() error { return l.deleteShovels(ctx, source, queues) }}, err
		}
		return &contender{
			name: "Shovel", messages: backlog.messages, copies: queues, sink: target,
			preload: source.preloader(backlog), start: start,
		}, nil
	}
}

func (l *lab) deleteShovels(ctx context.Context, source *vhost, queues int) error {
	var failures error
	for i := range queues {
		_, err := l.broker.API(ctx, http.MethodDelete, "/api/parameters/shovel/"+source.name+"/"+queueName(i), nil)
		failures = errors.Join(failures, err)
	}
	return failures
}
