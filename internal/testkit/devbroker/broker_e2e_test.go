//go:build e2e

package devbroker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// One node serves all the subtests, because booting takes seconds.
func TestThrowawayNode(t *testing.T) {
	ctx := t.Context()
	b := StartFor(t, Options{Config: "collect_statistics_interval = 321"})

	const vhost = "a/b c"
	must(t, b.CreateVhost(ctx, vhost))

	t.Run("extra config overrides ours", func(t *testing.T) {
		out, err := b.Ctl(ctx, "eval", "application:get_env(rabbit, collect_statistics_interval).")
		must(t, err)
		if got := strings.TrimSpace(out); got != "{ok,321}" {
			t.Errorf("collect_statistics_interval = %s, want {ok,321}", got)
		}
	})

	t.Run("plugins", func(t *testing.T) {
		_, err := b.API(ctx, http.MethodPut, "/api/exchanges/%2F/hash", []byte(`{"type":"x-consistent-hash"}`))
		must(t, err)
		_, err = b.API(ctx, http.MethodGet, "/api/shovels", nil)
		must(t, err)
	})

	t.Run("listens on loopback only", func(t *testing.T) {
		if _, local := b.node.(*localNode); !local {
			t.Skip("a container's sockets are not the host's")
		}
		out, err := b.Ctl(ctx, "eval", `lists:usort([IP || P <- erlang:ports(),
			erlang:port_info(P, name) == {name, "tcp_inet"}, {ok, {IP, _}} <- [inet:sockname(P)]]).`)
		must(t, err)
		if got := strings.TrimSpace(out); got != "[{127,0,0,1}]" {
			t.Errorf("the node's sockets are bound to %s", got)
		}
	})

	t.Run("through the environment", func(t *testing.T) {
		t.Setenv(envURL, b.VhostURL(vhost))
		t.Setenv(envManagementURL, b.ManagementURL)
		external, err := Start(ctx, Options{})
		must(t, err)
		if external.URL != b.URL || external.Version != b.Version {
			t.Errorf("got %s (%s), want %s (%s)", external.URL, external.Version, b.URL, b.Version)
		}
		if err := external.Kill(); !errors.Is(err, ErrExternal) {
			t.Errorf("Kill() = %v, want ErrExternal", err)
		}
		must(t, external.Close())
		must(t, b.probe(ctx))

		t.Setenv(envVersion, "1.0")
		if _, err := Start(ctx, Options{}); err == nil || !strings.Contains(err.Error(), "asks for RabbitMQ 1.0") {
			t.Errorf("Start with another version = %v", err)
		}
	})

	t.Run("data survives Stop and Kill", func(t *testing.T) {
		_, err := channel(t, b.VhostURL(vhost)).QueueDeclare("kept", true, false, false, false, nil)
		must(t, err)
		for _, end := range []func() error{func() error { return b.Stop(ctx) }, b.Kill} {
			must(t, end())
			if accepts(t, b.URL) {
				t.Fatal("the stopped node still accepts connections")
			}
			must(t, b.Restart(ctx))
			_, err := channel(t, b.VhostURL(vhost)).QueueDeclarePassive("kept", true, false, false, false, nil)
			must(t, err)
		}
	})

	must(t, b.DeleteVhost(ctx, vhost))
	if err := b.DeleteVhost(ctx, vhost); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("deleting a missing vhost = %v, want a 404", err)
	}
	must(t, b.Close())
	if accepts(t, b.URL) {
		t.Error("the closed node still accepts connections")
	}
}

func TestBootFailureSaysWhy(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	_, err := Start(t.Context(), Options{Config: "no_such_setting = 1"})
	skipIfNoNode(t, err)
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("Start = %v, want the server's complaint", err)
	}
	if !isEmpty(t, tmp) {
		t.Error("the node's directory was left behind")
	}
}

func TestNodeDiesWithItsParent(t *testing.T) {
	const envIsParent = "DEVBROKER_TEST_PARENT"
	if os.Getenv(envIsParent) != "" {
		b, err := Start(t.Context(), Options{Private: true})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(b.URL)
		_, _ = io.Copy(io.Discard, os.Stdin) // Until killed.
		must(t, b.Close())
		return
	}

	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), envIsParent+"=1", "TMPDIR="+tmp)
	_, err := parent.StdinPipe()
	must(t, err)
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	lines := bufio.NewReader(stdout)
	line, _ := lines.ReadString('\n')
	if strings.HasPrefix(line, errNoNode.Error()) {
		skipIfNoNode(t, errNoNode)
	}
	if !strings.HasPrefix(line, "amqp://") {
		rest, _ := io.ReadAll(lines)
		t.Fatalf("the parent started no node:\n%s%s", line, rest)
	}
	brokerURL := strings.TrimSpace(line)
	if !accepts(t, brokerURL) || isEmpty(t, tmp) {
		t.Fatal("the node is not where the parent said")
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait() // It reports the kill.
	deadline := time.Now().Add(bootTimeout)
	for accepts(t, brokerURL) || !isEmpty(t, tmp) {
		if time.Now().After(deadline) {
			t.Fatal("the node or its data outlived the parent")
		}
		time.Sleep(pollInterval)
	}
}

func channel(t *testing.T, vhostURL string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(vhostURL)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	return ch
}

func accepts(t *testing.T, brokerURL string) bool {
	t.Helper()
	u, err := url.Parse(brokerURL)
	must(t, err)
	conn, err := net.Dial("tcp", u.Host)
	if err == nil {
		must(t, conn.Close())
	}
	return err == nil
}

func isEmpty(t *testing.T, dir string) bool {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	return len(entries) == 0
}
