//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// actAs makes a user, and puts it in the config. No permissions means no entry.
func (w *world) actAs(tags, permissions string) {
	name := "user-" + rand.Text()[:8]
	_, err := w.broker.API(w.t.Context(), http.MethodPut, "/api/users/"+name, fmt.Appendf(nil, `{"password":"user-secret","tags":%q}`, tags))
	check(w.t, err)
	w.t.Cleanup(func() {
		_, err := w.broker.API(context.Background(), http.MethodDelete, "/api/users/"+name, nil)
		check(w.t, err)
	})
	if permissions != "" {
		w.api(http.MethodPut, "permissions", "/"+name, permissions)
	}
	login := func(u *url.URL) { u.User = url.UserPassword(name, "user-secret") }
	w.sourceURL, w.managementURL = editURL(w.t, w.sourceURL, login), editURL(w.t, w.managementURL, login)
}

func TestDiscoveryPagesWithTheManagementTagAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i := range 520 {
		check(t, w.channel.ExchangeDeclare(fmt.Sprintf("x%03d", i), "direct", false, false, false, false, nil))
	}
	w.bind("x519", "k", "q", nil)
	_, err := w.channel.QueueDeclare("mine", false, false, true, false, nil)
	check(t, err)
	w.policy("ttl", "^q$", 0, `{"message-ttl":5000}`)
	w.api(http.MethodPut, "operator-policies", "/cap", `{"pattern":"^q$","definition":{"message-ttl":2000}}`)

	w.actAs("management", `{"configure":"^$","write":"^$","read":"^$"}`)
	w.cli("plan", "--format", "json").expect(0, `"x519/k"`, `"mode": "skip"`, "maxTtl=2", "not-read")
	w.actAs("monitoring", "")
	w.cli("plan").expect(1, "no permissions on vhost")
	w.actAs("management", "")
	w.cli("plan").expect(1, "no permissions")
}

func TestAPolicyWithAForeignKeyIsPassedOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.policy("low", "^q$", 0, `{"max-length":1}`)
	w.policy("high", "^q$", 1, `{"max-length":2,"delivery-limit":5}`)
	w.queue("q", amqp.Table{"x-queue-type": "classic"})
	w.publish(numbered("", "q", 0, 3)...)
	if depth := w.depth("q"); depth != 1 {
		t.Errorf("RabbitMQ kept %d messages", depth)
	}
	w.cli("plan", "--format", "json").expect(0, `"from": "policy low"`)
}
