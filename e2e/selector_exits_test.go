//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func document(format, body string) message {
	m := text("docs", "", body)
	m.Headers = amqp.Table{"format": format}
	return m
}

func selectingWorld(t *testing.T, by string) *world {
	w := newWorld(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "q", amqp.Table{"format": "pdf"})
	w.bind("docs", "", "other", amqp.Table{"format": "scan"})
	w.rules = fmt.Sprintf("queue \"q\" { selector_by = %q }\n", by)
	return w
}

func (w *world) pasteSuggestedConfig() {
	type plan struct {
		Vhosts []struct {
			Lines []string `json:"suggested_config"`
		}
	}
	lines := decode[plan](w.t, []byte(w.cli("plan", "--format", "json").expect(0).stdout.String())).Vhosts[0].Lines
	w.rules += strings.Join(lines, "\n") + "\n"
}

func TestTheSuggestedTemplateTakesASelectingTwinAcrossAndBack(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"endpoint", "consumer"} {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			w := selectingWorld(t, by)
			bridge := w.bridge()
			w.publish(document("pdf", "mirrored"), document("scan", "passed over"))
			w.awaitTwin("other", 1)

			w.pasteSuggestedConfig()
			w.reload(bridge)
			w.rules += inMode("q", "moved") + "\n"
			w.cli("cutover", "--yes", "--quiet", "50ms").expect(0)
			w.publish(document("pdf", "moved"), document("scan", "not for q"))
			w.awaitTwin("q", 2)
			w.awaitTwin("other", 2)

			w.rules += inMode("q", "mirror") + "\n"
			w.cli("cutover", "--yes").expect(0)
			if got := bodies(w.take("q")); !slices.Equal(got, []string{"mirrored", "moved"}) {
				t.Errorf("the queue got back %q", got)
			}
			bridge.stop()
		})
	}
}

func TestAPileNeverGoesBackToRabbitMQ(t *testing.T) {
	t.Parallel()
	w := selectingWorld(t, "consumer")
	bridge := w.bridge()
	w.rules += inMode("q", "moved") + "\n"
	w.cli("cutover", "--yes", "--quiet", "50ms").expect(0)
	w.publish(document("scan", "passed over"))
	w.awaitTwin("q", 1)

	moved := w.rules
	for _, mode := range []string{"mirror", "drain"} {
		w.rules = moved + inMode("q", mode)
		w.cli("cutover", "--yes").expect(1, "must not go back")
	}
	bridge.stop()
}
