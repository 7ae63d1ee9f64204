// Command demo bridges a throwaway RabbitMQ to the sandbox with the real binary, publishes a few
// messages, and shows which queues got each one on either side. It fails if the sides differ.
//
// Run it from the repository's root with "make demo".
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

const (
	definitionsFile = "configs/news-agency.json"

	// Each bounds a wait that normally takes a second or two.
	bridgeTimeout  = 5 * time.Minute
	cleanupTimeout = 2 * time.Minute
)

func main() {
	binary := flag.String("binary", "bin/topicbridge", "the topicbridge to run")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string) (err error) {
	dir, err := os.MkdirTemp("", "topicbridge-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tool := topicbridge{binary: binary, dir: dir}

	topics, err := tool.topics(ctx, stories)
	if err != nil {
		return err
	}

	broker, err := devbroker.Start(ctx, devbroker.Options{Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Close()) }()

	// A scratch vhost leaves a broker named by the environment as it was found.
	source := rabbitMQ{broker: broker, vhost: "topicbridge-demo-" + rand.Text()[:8]}
	if err := source.create(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.remove(ctx)) }()

	onRabbitMQ, onTarget, err := bridgeStories(ctx, tool, source)
	if err != nil {
		return err
	}
	return report(os.Stdout, stories, topics, onRabbitMQ, onTarget)
}

// bridgeStories publishes the stories with the bridge running, and reads both sides back.
func bridgeStories(ctx context.Context, tool topicbridge, source rabbitMQ) (onRabbitMQ, onTarget deliveries, err error) {
	ctx, cancel := context.WithTimeout(ctx, bridgeTimeout)
	defer cancel()

	progress("importing %s into vhost %s", definitionsFile, source.vhost)
	queues, err := source.declare(ctx)
	if err != nil {
		return nil, nil, err
	}

	progress("starting the target: topicbridge sandbox")
	target, err := tool.startSandbox(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, target.Stop()) }()

	progress("starting the bridge: topicbridge run --apply")
	bridge, err := tool.startBridge(ctx, source, target)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\nthe bridge's log:\n%s", errors.Join(err, bridge.Stop()), bridge.Output())
		}
	}()

	progress("publishing %d messages to RabbitMQ and reading %d queues on both sides", len(stories), len(queues))
	if err := source.publish(ctx, stories); err != nil {
		return nil, nil, fmt.Errorf("publish: %w", err)
	}
	if onRabbitMQ, err = source.read(ctx, queues); err != nil {
		return nil, nil, fmt.Errorf("read RabbitMQ: %w", err)
	}
	if onTarget, err = readTarget(ctx, target.amqpURL, queues); err != nil {
		return nil, nil, fmt.Errorf("read the target: %w", err)
	}

	progress("stopping the bridge and removing its tap: topicbridge untap")
	if err := bridge.Stop(); err != nil {
		return nil, nil, err
	}
	return onRabbitMQ, onTarget, tool.untap(ctx)
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}
