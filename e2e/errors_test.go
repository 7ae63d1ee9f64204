//go:build e2e

package e2e

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside/tap"
)

func TestAFailedStartGivesOneMessageAndNoSecret(t *testing.T) {
	t.Parallel()
	wrongPassword := func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "wrong-secret") }
	unreachable := func(u *url.URL) { u.Host = closedPort(t) }
	for _, c := range []struct {
		name, want string
		spoil      func(*world)
	}{
		{"AMQP password", "check the username and password", func(w *world) { w.sourceURL = editURL(t, w.sourceURL, wrongPassword) }},
		{"management password", "check the password", func(w *world) { w.managementURL = editURL(t, w.managementURL, wrongPassword) }},
		{"RabbitMQ down", "cannot reach RabbitMQ", func(w *world) { w.sourceURL = editURL(t, w.sourceURL, unreachable) }},
		{"management down", "cannot reach the management API", func(w *world) { w.managementURL = editURL(t, w.managementURL, unreachable) }},
		{"no such vhost", "does not exist", func(w *world) { w.sourceURL += "-missing" }},
		{"target down", "cannot reach the target", func(w *world) { w.target = w.sandboxTarget(closedPort(t), "") }},
		{"SEMP down", "cannot reach SEMP", func(w *world) { w.target = strings.Replace(w.target, w.sandbox.SEMPAddr(), closedPort(t), 1) }},
		{"missing definitions", "no such file", func(w *world) { w.source = `definitions = "missing.json"` }},
		{"no permission to bind", "access refused", func(w *world) {
			_, username, _ := w.login()
			w.api(http.MethodPut, "permissions", "/"+username, `{"configure":".*","write":".*","read":"^topicbridge"}`)
		}},
		{"harmful policy", "rabbitmqctl set_policy", func(w *world) { w.policy("ttl", ".*", 3, `{"message-ttl":1000}`) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.bind("amq.topic", "#", "q", nil)
			w.cli("apply", "--yes").expect(0)
			c.spoil(w)
			output := w.cli("run", "--wait", "0").expect(1, c.want).output()
			login, err := url.Parse(rabbit.URL)
			check(t, err)
			password, _ := login.User.Password()
			if strings.Count(output, "\n") != 1 || strings.Contains(output, "-secret") || strings.Contains(output, ":"+password) {
				t.Errorf("want one line with no secret, got:\n%s", output)
			}
			if w.depth(tapQueue) != -1 {
				t.Error("a failed start left a tap behind")
			}
		})
	}
}

func TestAVhostThatRefusesIsToldFromOneThatIsBusy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	dial := func(vhost string) error {
		options := w.tapOptions()
		options.Vhost = vhost
		conn, err := tap.Dial(t.Context(), options)
		if err == nil {
			conn.Close()
		}
		return err
	}
	if err := dial(w.vhost + "-missing"); !errors.Is(err, tap.ErrRefused) || !errors.Is(err, tap.ErrVhostRefused) {
		t.Errorf("a missing vhost: %v", err)
	}
	w.api(http.MethodPut, "vhost-limits", "/max-connections", `{"value":0}`)
	if err := dial(w.vhost); !errors.Is(err, tap.ErrConnectionLimit) || errors.Is(err, tap.ErrRefused) {
		t.Errorf("a vhost at its limit on connections: %v", err)
	}
}
