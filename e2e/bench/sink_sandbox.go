package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/topicbridge/topicbridge/internal/testkit/sempcall"
)

// The sandbox takes any credentials.
const sandboxLogin = "bench:bench@"

// spoolMiB is room for the backlog of large messages.
const spoolMiB = "2048"

// sandboxSink is a "topicbridge sandbox" process.
type sandboxSink struct {
	amqpAddress, sempAddress string
	queues                   int
}

func (l *lab) newSandboxSink(ctx context.Context, queues int) (sink, error) {
	return l.startSandbox(ctx, queues)
}

func (l *lab) startSandbox(ctx context.Context, queues int) (sandboxSink, error) {
	p, err := l.startProcess(l.binary, "sandbox", "--amqp", "127.0.0.1:0", "--semp", "127.0.0.1:0",
		"--max-spool", spoolMiB, "--max-endpoints", "200000", "--max-subscriptions", "1000000")
	if err != nil {
		return sandboxSink{}, err
	}
	amqpAddress, sempAddress, err := p.AwaitSandbox(ctx)
	if err != nil {
		return sandboxSink{}, err
	}
	return sandboxSink{amqpAddress: amqpAddress, sempAddress: sempAddress, queues: queues}, nil
}

func (s sandboxSink) amqpURL() string { return "amqp://" + sandboxLogin + s.amqpAddress }

func (s sandboxSink) sempURL() string { return "http://" + sandboxLogin + s.sempAddress }

func (s sandboxSink) bridgeTarget() (string, []string) {
	return fmt.Sprintf("urls = [%q]\nvpn = \"default\"\nsemp { url = %q }", s.amqpURL(), s.sempURL()), []string{"--apply"}
}

func (s sandboxSink) shovelDestination(ctx context.Context, queue string) (uri, address string, err error) {
	address, err = s.createQueue(ctx, queue)
	return s.amqpURL(), address, err
}

func (s sandboxSink) createQueue(ctx context.Context, queue string) (address string, err error) {
	settings := fmt.Sprintf(`{"queueName":%q,"ingressEnabled":true,"egressEnabled":true}`, queue)
	_, err = s.semp(ctx, http.MethodPost, "config", "queues", settings)
	return "queue://" + queue, err
}

func (s sandboxSink) arrived(ctx context.Context) (total int, _ error) {
	for i := range s.queues {
		answer, err := s.semp(ctx, http.MethodGet, "monitor", "queues/"+queueName(i), "")
		if err != nil {
			return 0, err
		}
		var queue struct {
			Collections struct{ Msgs struct{ Count int } }
		}
		if err := json.Unmarshal(answer, &queue); err != nil {
			return 0, err
		}
		total += queue.Collections.Msgs.Count
	}
	return total, nil
}

func (s sandboxSink) clear(ctx context.Context) error {
	for i := range s.queues {
		if _, err := s.semp(ctx, http.MethodPut, "action", "queues/"+queueName(i)+"/deleteMsgs", "{}"); err != nil {
			return err
		}
	}
	return nil
}

func (s sandboxSink) semp(ctx context.Context, method, api, path, content string) ([]byte, error) {
	return sempcall.Do(ctx, s.sempAddress, method, "/"+api+"/msgVpns/default/"+path, content)
}
