//go:build e2e

package e2e

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	goamqp "github.com/Azure/go-amqp"
)

// These read the target with plain clients, not with the bridge's own.

func (w *world) semp(method, path, body string) []byte {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, "http://"+w.sandbox.SEMPAddr()+"/SEMP/v2"+path, strings.NewReader(body))
	check(w.t, err)
	request.SetBasicAuth("admin", "admin")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(w.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(w.t, err)
	if response.StatusCode != http.StatusOK {
		w.t.Fatalf("SEMP %s %s: %s", method, path, answer)
	}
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

func (w *world) receive(broker, address string, count int, options goamqp.ReceiverOptions) []*goamqp.Message {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	conn, err := goamqp.Dial(ctx, "amqp://"+broker, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	check(w.t, err)
	defer conn.Close()
	session, err := conn.NewSession(ctx, nil)
	check(w.t, err)
	options.Credit = 500
	receiver, err := session.NewReceiver(ctx, address, &options)
	check(w.t, err)
	messages := make([]*goamqp.Message, count)
	for i := range messages {
		messages[i], err = receiver.Receive(ctx, nil)
		check(w.t, err)
		check(w.t, receiver.AcceptMessage(ctx, messages[i]))
	}
	check(w.t, session.Close(ctx))
	return messages
}

// sentTo gives a delivery's destination with the prefix that its annotation stands for.
func sentTo(m *goamqp.Message) string {
	return map[any]string{int8(0): "queue://", int8(1): "topic://"}[m.Annotations["x-opt-jms-dest"]] + *m.Properties.To
}

func twinBodies(messages []*goamqp.Message) []string {
	var all []string
	for _, m := range messages {
		all = append(all, string(m.GetData()))
	}
	return all
}

// assertMirrored lets the bridge catch up and stops it. It then checks that each
// twin holds exactly what its queue holds, in order, and returns how many that was.
func (w *world) assertMirrored(bridge *process) (total int) {
	w.t.Helper()
	for _, queue := range w.queues {
		w.awaitTwin(queue, w.depth(queue))
	}
	bridge.stop()
	for _, left := range w.take(tapQueue) {
		if left.Type != "topicbridge.marker" {
			w.t.Fatalf("message %.20q is left in the tap", left.Body)
		}
	}
	for _, queue := range w.queues {
		want, got := bodies(w.take(queue)), twinBodies(w.takeTwin(queue))
		if !slices.Equal(got, want) {
			w.t.Errorf("queue %s has %d messages, its twin %d:\nRabbitMQ %.20q\ntwin     %.20q", queue, len(want), len(got), want[:min(20, len(want))], got[:min(20, len(got))])
		}
		total += len(want)
	}
	return total
}

const (
	tapQueue    = "topicbridge.tap"
	parkedQueue = "topicbridge.parked"
)
