//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
)

// inShell runs a command with no config, and with more in its environment.
func (w *world) inShell(environment []string, args ...string) *process {
	w.t.Helper()
	cmd := exec.Command(binaryFor(args), args...)
	cmd.Env = append(os.Environ(), environment...)
	return launch(w.t, cmd)
}

// takeLogin returns a URL without its login, and the environment that has it.
func takeLogin(t *testing.T, address string) (bare string, environment []string) {
	bare = editURL(t, address, func(u *url.URL) {
		password, _ := u.User.Password()
		environment = []string{"RABBITMQ_USERNAME=" + u.User.Username(), "RABBITMQ_PASSWORD=" + password}
		u.User = nil
	})
	return bare, environment
}

// reverseProxy passes requests on to the management API, once edit has seen them.
func (w *world) reverseProxy(edit func(*url.URL)) *httputil.ReverseProxy {
	api, err := url.Parse(w.broker.ManagementURL)
	check(w.t, err)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = api.Scheme, api.Host
		edit(r.Out.URL)
	}}
}

// serveBesideAMQP gives RabbitMQ the customary pair of ports, and returns the AMQP URL.
func (w *world) serveBesideAMQP(api http.Handler) (amqpURL string) {
	eventually(w.t, "a free pair of ports", func() bool {
		amqpURL = w.broker.VhostURL(w.vhost)
		address, err := net.ResolveTCPAddr("tcp", proxyURL(w.t, &amqpURL).address)
		check(w.t, err)
		address.Port += 10_000
		listener, err := net.ListenTCP("tcp", address)
		if err != nil {
			return false
		}
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: api}}
		server.Start()
		w.t.Cleanup(server.Close)
		return true
	})
	return amqpURL
}

func shopWorld(t *testing.T) *world {
	w := newWorld(t)
	w.exchange("orders", "topic", nil)
	w.queue("billing", nil)
	w.bind("orders", "order.*", "billing", nil)
	return w
}

func TestTheURLInABrowserIsEnoughToPlanAndTry(t *testing.T) {
	t.Parallel()
	w := shopWorld(t)
	bare, login := takeLogin(t, w.broker.ManagementURL)
	with := func(args ...string) *process {
		return w.inShell(login, append(args, "--url", bare+"/#/queues/%2F/worker@host", "--vhost", w.vhost)...)
	}
	with("plan").expect(0, "billing", "orders/order/*")
	with("verify", "--require", "exact").expect(0)
	with("route", "orders", "order.new").expect(0, "billing")
	with("services").expect(0, "1 queue")
	with("status").expect(2, "there is no tap")
	with("parked", "list").expect(0, "0 parked messages")
	with("audit", "--for", "1s").expect(1, "tracing is off")
	with("doctor").expect(2, "login, management, topology", "the config gives no target")

	trial := with("run")
	trial.awaitLog("msg=bridging", 1)
	w.publish(text("orders", "order.new", "one"))
	if got := twinBodies(w.receive(trialAddress(trial), "queue://billing", 1, goamqp.ReceiverOptions{})); got[0] != "one" {
		t.Errorf("the twin got %q", got)
	}
	trial.stop()

	w.cli("run", "--url", w.broker.ManagementURL).expect(1, "topicbridge init --url")
	refused := w.inShell([]string{login[0], "RABBITMQ_PASSWORD=hunter2"}, "plan", "--url", bare).expect(1, "refused user", "RABBITMQ_PASSWORD")
	if strings.Contains(refused.output(), "hunter2") {
		t.Error("the password was printed")
	}
}

func TestATrialThatMayMakeNoTapBlamesNoLeftover(t *testing.T) {
	t.Parallel()
	w := shopWorld(t)
	w.actWith("^$", "^$", ".*")
	start(t, "run", "--url", w.sourceURL, "--url", w.managementURL).expect(1, "configure").assertSilentOn("left behind")
}

func TestAnAMQPURLLeadsToTheManagementAPIOfTheSameBroker(t *testing.T) {
	t.Parallel()
	w := shopWorld(t)
	start(t, "plan", "--url", w.serveBesideAMQP(w.reverseProxy(func(*url.URL) {}))).expect(0, "1 queue in 1 vhost", "billing")

	another := http.NewServeMux()
	another.Handle("/", w.reverseProxy(func(*url.URL) {}))
	another.HandleFunc("/api/overview", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, `{"cluster_name":"staging"}`) })
	misleading := w.serveBesideAMQP(another)
	start(t, "plan", "--url", misleading).expect(1, `belongs to the cluster "staging"`, "a second --url")
	start(t, "plan", "--url", misleading, "--url", w.broker.ManagementURL).expect(0, "billing")
}

func TestAWrongManagementURLGetsItsLikelyCause(t *testing.T) {
	t.Parallel()
	w := shopWorld(t)
	start(t, "plan", "--url", w.broker.ManagementURL+"/rabbitmq").expect(1, "there is no management API at", "prefix")

	slashed := w.vhost + "/eu"
	check(t, w.broker.CreateVhost(t.Context(), slashed))
	defer func() { check(t, w.broker.DeleteVhost(t.Context(), slashed)) }()
	decoding := httptest.NewServer(w.reverseProxy(func(u *url.URL) { u.Path, u.RawPath = path.Clean(u.Path), "" }))
	defer decoding.Close()
	behind := editURL(t, w.broker.ManagementURL, func(u *url.URL) { u.Host = decoding.Listener.Addr().String() })
	start(t, "plan", "--url", behind, "--vhost", slashed).expect(1, "a proxy before the management API decodes %2F")
	start(t, "plan", "--url", behind, "--vhost", w.vhost).expect(0, "billing")
}

func TestTheConfigOfInitMirrorsSeveralVhosts(t *testing.T) {
	t.Parallel()
	one, two := shopWorld(t), shopWorld(t)
	bare, environment := takeLogin(t, one.broker.ManagementURL)
	environment = append(environment, "TARGET_PASSWORD=target-secret", "SEMP_PASSWORD=semp-secret")
	file := filepath.Join(t.TempDir(), "topicbridge.hcl")
	one.inShell(environment, "init", "--url", bare, "--vhost", one.vhost, "--vhost", two.vhost, "--output", file, "--vpn", "default",
		"--target", "amqp://"+one.sandbox.AMQPAddr(), "--semp", "http://"+one.sandbox.SEMPAddr()).
		expect(0, "mirrors 2 queues of 2 vhosts", "Next:\n  topicbridge doctor -c "+file+"\n")

	applied := one.inShell(environment, "apply", "-c", file, "--yes").expect(0)
	if strings.Contains(applied.output(), "can fill the spool") {
		t.Errorf("the mirrors are not bounded:\n%s", applied.output())
	}
	bridge := one.inShell(environment, "run", "-c", file)
	bridge.awaitLog("msg=bridging", 2)
	one.publish(text("orders", "order.new", "first"))
	two.publish(text("orders", "order.new", "second"))
	for vhost, want := range map[string]string{one.vhost: "first", two.vhost: "second"} {
		one.awaitTwin(vhost+"/billing", 1)
		if got := twinBodies(one.takeTwin(vhost + "/billing")); !slices.Equal(got, []string{want}) {
			t.Errorf("the twin for vhost %s has %q", vhost, got)
		}
	}
	bridge.stop()
}
