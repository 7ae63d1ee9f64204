package devbroker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// dockerNode runs the official image, with its ports published on loopback.
type dockerNode struct {
	dir       string
	container string
	reaper    *reaper
}

func newDockerNode(ctx context.Context, version string, s settings, log io.Writer) (node, error) {
	if err := pingDocker(ctx); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "topicbridge-rabbitmq-")
	if err != nil {
		return nil, err
	}
	n := &dockerNode{dir: dir, container: filepath.Base(dir)}
	if n.reaper, err = startReaper(`docker rm --force --volumes "$1"`, n.container, dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}

	image := "rabbitmq:" + version + "-management"
	fmt.Fprintf(log, "creating a container from %s\n", image)
	if err := n.create(ctx, image, s); err != nil {
		return nil, errors.Join(err, n.remove())
	}
	return n, nil
}

func pingDocker(ctx context.Context) error {
	if _, err := exec.LookPath("docker"); err != nil {
		return errors.New("docker is not on PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if docker(ctx, "version") != nil {
		return errors.New("no engine answers")
	}
	return nil
}

func (n *dockerNode) create(ctx context.Context, image string, s settings) error {
	// Published ports arrive on the container's own interface, not on its loopback.
	if err := s.write(n.dir, "0.0.0.0"); err != nil {
		return err
	}
	publish := func(port int) string { return fmt.Sprintf("--publish=%s:%d", loopback(port), port) }
	for _, args := range [][]string{
		{
			"create", "--name", n.container, publish(s.amqpPort), publish(s.managementPort),
			"--env", "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=" + noBusyWait, image,
		},
		// Copied, not mounted: the engine may run in a VM that cannot see our temporary directory.
		{"cp", filepath.Join(n.dir, configFile), n.container + ":/etc/rabbitmq/conf.d/90-topicbridge.conf"},
		{"cp", filepath.Join(n.dir, pluginsFile), n.container + ":/etc/rabbitmq/enabled_plugins"},
	} {
		if err := docker(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (n *dockerNode) start() (*process, error) {
	cmd := exec.Command("docker", "start", "--attach", n.container)
	return startProcess(cmd, newGroup, filepath.Join(n.dir, "server.log"))
}

func (n *dockerNode) signal(ctx context.Context, _ *process, sig signal) error {
	return docker(ctx, "kill", fmt.Sprintf("--signal=%d", sig), n.container)
}

func (n *dockerNode) ctl(ctx context.Context, args []string) *exec.Cmd {
	return exec.CommandContext(ctx, "docker", append([]string{"exec", n.container, "rabbitmqctl"}, args...)...)
}

func (n *dockerNode) remove() error {
	return n.reaper.reap()
}

func docker(ctx context.Context, args ...string) error {
	if _, err := output(exec.CommandContext(ctx, "docker", args...)); err != nil {
		return fmt.Errorf("docker %s: %w", args[0], err)
	}
	return nil
}
