//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/testkit/sempcall"
)

// These read and change the target with plain clients, not with the bridge's own.

func (w *world) semp(method, path, body string) []byte {
	w.t.Helper()
	answer, err := sempcall.Do(w.t.Context(), w.sandbox.SEMPAddr(), method, path, body)
	check(w.t, err)
	return answer
}

func twinPath(queue string) string { return "/msgVpns/default/queues/" + url.PathEscape(queue) }

func (w *world) twinDepth(queue string) int {
	w.t.Helper()
	type answer struct {
		Collections struct{ Msgs struct{ Count int } }
	}
	return decode[answer](w.t, w.semp(http.MethodGet, "/monitor"+twinPath(queue), "")).Collections.Msgs.Count
}

func (w *world) awaitTwin(queue string, count int) {
	w.t.Helper()
	eventually(w.t, "messages in the twin of "+queue, func() bool { return w.twinDepth(queue) >= count })
}

// takeTwin empties a twin.
func (w *world) takeTwin(queue string) []*goamqp.Message {
	w.t.Helper()
	return w.receive(w.sandbox.AMQPAddr(), "queue://"+queue, w.twinDepth(queue), goamqp.ReceiverOptions{})
}

const (
	tapQueue    = "topicbridge.tap"
	parkedQueue = "topicbridge.parked"
)

const returnTwin = "topicbridge.return"

func (w *world) twinExists(queue string) bool {
	w.t.Helper()
	return slices.Contains(w.listed("queues", "queueName"), queue)
}

func (w *world) twinSubscriptions(queue string) (topics []string) {
	w.t.Helper()
	return w.listed("queues/"+url.PathEscape(queue)+"/subscriptions", "subscriptionTopic")
}

func (w *world) awaitUnsubscribed(twin string) {
	w.t.Helper()
	eventually(w.t, "twin "+twin+" to be unsubscribed", func() bool { return len(w.twinSubscriptions(twin)) == 0 })
}

func (w *world) patchTwin(queue, attributes string) {
	w.t.Helper()
	w.semp(http.MethodPatch, "/config"+twinPath(queue), attributes)
}

// fillTwin makes an empty twin refuse what the bridge sends, with one message
// that takes up its quota.
func (w *world) fillTwin(queue string) {
	w.t.Helper()
	const quota, envelope = 1 << 20, 80
	w.patchTwin(queue, `{"maxMsgSpoolUsage":1}`)
	w.sendNatively("queue://"+queue, native(strings.Repeat("x", quota-envelope), nil))
}

func (w *world) enlargeTwin(queue string) {
	w.t.Helper()
	w.patchTwin(queue, `{"maxMsgSpoolUsage":100}`)
}

func (w *world) subscribeTwin(queue, topic string) {
	w.t.Helper()
	w.semp(http.MethodPost, "/config"+twinPath(queue)+"/subscriptions", fmt.Sprintf(`{"subscriptionTopic":%q}`, topic))
}

// listed returns an attribute of each object in a collection of the default VPN.
func (w *world) listed(collection, attribute string) (values []string) {
	w.t.Helper()
	type page struct{ Data []map[string]any }
	for _, object := range decode[page](w.t, w.semp(http.MethodGet, "/config/msgVpns/default/"+collection+"?count=100", "")).Data {
		values = append(values, fmt.Sprint(object[attribute]))
	}
	return values
}

func (w *world) unsubscribeTwin(queue, topic string) {
	w.t.Helper()
	w.semp(http.MethodDelete, "/config"+twinPath(queue)+"/subscriptions/"+url.PathEscape(topic), "")
}
