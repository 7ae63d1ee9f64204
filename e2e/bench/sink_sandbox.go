package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// The sandbox takes any credentials.
const sandboxLogin = "bench:bench@"

// spoolMiB is room for the backlog of large messages.
const spoolMiB = "2048"

var sandboxAddresses = regexp.MustCompile(`(?ms)^amqp amqp://(\S+)\n.*^semp http://(\S+)\n`)

// sandboxSink is a "topicbridge sandbox" process.
type sandboxSink struct {
	amqpAddress, sempURL string
	queues               int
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
	match, err := p.Await(ctx, sandboxAddresses)
	if err != nil {
		return sandboxSink{}, err
	}
	return sandboxSink{amqpAddress: match[1], sempURL: "http://" + sandboxLogin + match[2], queues: queues}, nil
}

func (s sandboxSink) amqpURL() string { return "amqp://" + sandboxLogin + s.amqpAddress }

func (s sandboxSink) bridgeTarget() (string, []string) {
	return fmt.Sprintf("urls = [%q]\nvpn = \"default\"\nsemp { url = %q }", s.amqpURL(), s.sempURL), []string{"--apply"}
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
	url := s.sempURL + "/SEMP/v2/" + api + "/msgVpns/default/" + path
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("SEMP %s %s: %s", method, path, answer)
	}
	return answer, err
}
