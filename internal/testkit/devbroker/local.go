package devbroker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// localNode runs an installation's own scripts. Its private epmd leads a process group that every
// run of the server joins, so that one signal ends them all.
type localNode struct {
	installation installation
	name, cookie string
	dir          string
	env          []string
	epmdPort     int
	epmd         *process
	reaper       *reaper
}

func newLocalNode(ctx context.Context, inst installation, s settings) (node, error) {
	dir, err := os.MkdirTemp("", "topicbridge-rabbitmq-")
	if err != nil {
		return nil, err
	}
	n := &localNode{installation: inst, name: "rabbit@localhost", cookie: rand.Text(), dir: dir}
	if err := n.prepare(ctx, s); err != nil {
		return nil, errors.Join(err, n.remove())
	}
	return n, nil
}

func (n *localNode) prepare(ctx context.Context, s settings) (err error) {
	if n.epmdPort, err = FreePort(); err != nil {
		return err
	}
	if err := n.configure(s); err != nil {
		return err
	}
	return n.startEpmd(ctx)
}

// newPeer creates a node that can join n. It shares n's cookie and epmd and lives in n's
// directory, so removing either node removes both.
func (n *localNode) newPeer(name string, s settings) (*localNode, error) {
	peer := *n
	peer.name, peer.dir = name, n.path(name)
	if err := os.Mkdir(peer.dir, 0o700); err != nil {
		return nil, err
	}
	return &peer, peer.configure(s)
}

// configure writes the node's files and sets its environment.
func (n *localNode) configure(s settings) error {
	distributionPort, err := FreePort()
	if err := errors.Join(
		err,
		s.write(n.dir, "127.0.0.1"),
		os.WriteFile(n.path(".erlang.cookie"), []byte(n.cookie), 0o400),
	); err != nil {
		return err
	}
	n.env = append(n.installation.environ(),
		"HOME="+n.dir, // Erlang reads the cookie from there.
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT="+strconv.Itoa(n.epmdPort),
		// Also reaches rabbitmqctl and the helper nodes that the server starts.
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_NODENAME="+n.name,
		"RABBITMQ_DIST_PORT="+strconv.Itoa(distributionPort),
		"RABBITMQ_CTL_DIST_PORT_MIN=0",
		"RABBITMQ_CTL_DIST_PORT_MAX=0",
		"RABBITMQ_CONFIG_FILE="+n.path(configFile),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+n.path(pluginsFile),
		"RABBITMQ_MNESIA_BASE="+n.path("data"),
		"RABBITMQ_LOG_BASE="+n.path("log"),
		// These do not exist; naming them keeps the system's own files out.
		"RABBITMQ_CONF_ENV_FILE="+n.path("rabbitmq-env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+n.path("advanced.config"),
		"RABBITMQ_CONFIG_FILES="+n.path("conf.d"),
		// Makes the script exec Erlang instead of forking it, so the pid we hold is the server's.
		"RABBITMQ_ALLOW_INPUT=1",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput "+noBusyWait,
		"RABBITMQ_SCHEDULER_BIND_TYPE=u", // Or every node would pin itself to the same cores.
	)
	return nil
}

func (n *localNode) startEpmd(ctx context.Context) error {
	program, err := n.installation.epmd()
	if err != nil {
		return err
	}
	if n.epmd, err = startProcess(n.command(context.Background(), program), newGroup, n.path("epmd.log")); err != nil {
		return err
	}
	n.reaper, err = startReaper(`kill -s KILL -- "-$1" 2>/dev/null`, strconv.Itoa(n.epmd.pid()), n.dir)
	if err != nil {
		return errors.Join(err, n.epmd.signal(kill))
	}

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	err = n.epmd.await(ctx, func() error {
		conn, err := net.Dial("tcp", loopback(n.epmdPort))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return fmt.Errorf("start epmd: %w", err)
	}
	return nil
}

func (n *localNode) start() (*process, error) {
	cmd := n.command(context.Background(), n.installation.script("rabbitmq-server"))
	return startProcess(cmd, n.epmd.pid(), n.path("server.log"))
}

func (n *localNode) signal(_ context.Context, server *process, sig signal) error {
	return server.signal(sig)
}

func (n *localNode) ctl(ctx context.Context, args []string) *exec.Cmd {
	return n.command(ctx, n.installation.script("rabbitmqctl"), args...)
}

func (n *localNode) remove() error {
	if n.reaper == nil {
		return os.RemoveAll(n.dir)
	}
	if err := n.reaper.reap(); err != nil {
		return err
	}
	<-n.epmd.done
	return nil
}

func (n *localNode) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = n.dir
	cmd.Env = n.env
	return cmd
}

func (n *localNode) path(name string) string {
	return filepath.Join(n.dir, name)
}
