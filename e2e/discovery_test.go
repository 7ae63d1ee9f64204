//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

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
