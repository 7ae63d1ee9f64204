//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

type plannedQueue struct {
	Name, Verdict, Selector string
	Subscriptions           []string
}

func (w *world) planned() []plannedQueue {
	type plan struct {
		Vhosts []struct{ Queues []plannedQueue }
	}
	return decode[plan](w.t, []byte(w.cli("plan", "--format", "json").expect(0).stdout.String())).Vhosts[0].Queues
}

func TestEveryWayOfApplyingASelector(t *testing.T) {
	t.Parallel()
	for by, verdict := range map[string]string{"bridge": "bridged", "endpoint": "exact", "consumer": "exact"} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t)
			w.exchange("docs", "headers", nil)
			w.bind("docs", "", "all", amqp.Table{"author": "O'Brien", "content-type": "pdf"})
			w.bind("docs", "", "any", amqp.Table{"x-match": "any", "author": "O'Brien", "ci": true})
			w.rules = fmt.Sprintf(`queue "*" { selector_by = %q }`, by)
			bridge := w.bridge()
			w.cli("apply", "--yes").expect(0, "No changes")
			w.cli("verify", "--deployed").expect(0, "2 "+verdict)

			var messages []message
			for _, author := range []any{"O'Brien", []byte("O'Brien"), "' OR ''='", int64(1), nil} {
				for _, more := range []amqp.Table{{}, {"content-type": "pdf"}, {"ci": true}, {"ci": "true", "amqp_h_content_2Dtype": "pdf"}} {
					m := text("docs", "ignored", strconv.Itoa(len(messages)))
					more["author"], m.Headers = author, more
					messages = append(messages, m)
				}
			}
			last := text("docs", "", "last")
			last.Headers = amqp.Table{"author": "O'Brien", "content-type": "pdf"}
			w.publish(append(messages, last)...)

			for _, q := range w.planned() {
				address, options := "queue://"+q.Name, goamqp.ReceiverOptions{}
				if by != "bridge" {
					options.Filters = []goamqp.LinkFilter{goamqp.NewSelectorFilter(q.Selector)}
				}
				if by == "endpoint" {
					address, options.Name = "topic://"+q.Subscriptions[0], q.Name
					options.SourceDurability, options.SourceExpiryPolicy = goamqp.DurabilityUnsettledState, goamqp.ExpiryPolicyNever
				}
				want := bodies(w.take(q.Name))
				if got := twinBodies(w.receive(w.sandbox.AMQPAddr(), address, len(want), options)); !slices.Equal(got, want) || len(want) < 3 {
					t.Errorf("%s: the twin gave %q, RabbitMQ %q", q.Name, got, want)
				}
			}
			bridge.stop()
			w.assertNothingParked()
		})
	}
}

func TestApplyNeverDropsATopicEndpointsMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.headers", "", "q", amqp.Table{"a": "1"})
	w.rules = `queue "q" { selector_by = "endpoint" }`
	bridge := w.bridge()
	m := text("amq.headers", "", "kept")
	m.Headers = amqp.Table{"a": "1"}
	w.publish(m)
	eventually(t, "the message", func() bool {
		type status struct{ Data struct{ MsgSpoolUsage int } }
		return decode[status](t, w.semp(http.MethodGet, "/monitor/msgVpns/default/topicEndpoints/q", "")).Data.MsgSpoolUsage > 0
	})
	bridge.stop()

	w.bind("amq.headers", "", "q", amqp.Table{"b": "2"})
	w.cli("verify", "--deployed").expect(2, `{"b":"2"}`)
	w.cli("apply", "--yes").expect(1, "would drop the messages")
}
