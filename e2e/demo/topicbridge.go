package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

const configTemplate = `source {
  urls       = [%q]
  management = %q
}
target {
  urls = [%q]
  vpn  = "default"
  semp { url = %q }
}
`

// topicbridge runs the binary's commands, with their files in a private directory.
type topicbridge struct {
	binary, dir string
}

// sandbox is a running target.
type sandbox struct {
	*child.Process
	amqpURL, sempURL string
}

// topics asks the route command for each story's topic, which is "" if it has none.
func (t topicbridge) topics(ctx context.Context, stories []story) ([]string, error) {
	var messages bytes.Buffer
	for _, s := range stories {
		if err := json.NewEncoder(&messages).Encode(map[string]string{"exchange": s.exchange, "routing_key": s.key}); err != nil {
			return nil, err
		}
	}
	file := filepath.Join(t.dir, "messages.jsonl")
	if err := os.WriteFile(file, messages.Bytes(), 0o600); err != nil {
		return nil, err
	}
	out, err := t.output(ctx, "route", "-d", definitionsFile, "--messages", file, "--format", "json")
	if err != nil {
		return nil, err
	}

	answers := json.NewDecoder(bytes.NewReader(out))
	topics := make([]string, len(stories))
	for i := range topics {
		var answer struct{ Topic string }
		if err := answers.Decode(&answer); err != nil {
			return nil, fmt.Errorf("topicbridge route: answer %d: %w", i+1, err)
		}
		topics[i] = answer.Topic
	}
	return topics, nil
}

func (t topicbridge) startSandbox(ctx context.Context) (sandbox, error) {
	s, err := child.Start(t.dir, t.binary, "sandbox", "--amqp", "127.0.0.1:0", "--semp", "127.0.0.1:0")
	if err != nil {
		return sandbox{}, err
	}
	amqpAddress, sempAddress, err := s.AwaitSandbox(ctx)
	if err != nil {
		return sandbox{}, errors.Join(err, s.Stop())
	}
	// The sandbox takes any credentials.
	return sandbox{s, "amqp://demo:demo@" + amqpAddress, "http://demo:demo@" + sempAddress}, nil
}

// startBridge provisions the target and returns once messages published to source will cross.
func (t topicbridge) startBridge(ctx context.Context, source rabbitMQ, target sandbox) (*child.Process, error) {
	config := fmt.Sprintf(configTemplate,
		source.broker.VhostURL(source.vhost), source.broker.ManagementURL, target.amqpURL, target.sempURL)
	if err := os.WriteFile(t.configFile(), []byte(config), 0o600); err != nil {
		return nil, err
	}
	s, err := child.Start(t.dir, t.binary, "run", "--apply", "-c", t.configFile())
	if err != nil {
		return nil, err
	}
	if err := s.AwaitBridging(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (t topicbridge) untap(ctx context.Context) error {
	_, err := t.output(ctx, "untap", "-c", t.configFile())
	return err
}

func (t topicbridge) configFile() string {
	return filepath.Join(t.dir, "demo.hcl")
}

func (t topicbridge) output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, t.binary, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("topicbridge %s: %w\n%s", args[0], err, &stderr)
	}
	return out, nil
}
