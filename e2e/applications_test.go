//go:build e2e

package e2e

import (
	"bytes"
	"reflect"
	"testing"

	goamqp "github.com/Azure/go-amqp"
)

func TestMapAndSequenceBodiesSurviveTheWayBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	sent := []*goamqp.Message{
		{Value: map[string]any{"customer": "content", "total": int64(7)}},
		{Sequence: [][]any{{"content", int32(1)}, {true}}},
		{Value: []any{"content", 1.5}},
	}
	w.sendNatively("topic://amq.direct/k", sent...)
	eventually(t, "the returned messages", func() bool { return w.depth("q") == len(sent) })
	for _, returned := range w.peek("q", len(sent)) {
		if !bytes.Contains(returned.Body, []byte("content")) {
			t.Errorf("RabbitMQ got the body %q", returned.Body)
		}
	}
	for _, mode := range []string{"drain", "mirror", "drain"} {
		w.cutover(`queue "q" { mode = "` + mode + `" }`).expect(0)
	}
	w.awaitTwin("q", len(sent))
	for i, got := range w.takeTwin("q") {
		if !reflect.DeepEqual(got.Value, sent[i].Value) || !reflect.DeepEqual(got.Sequence, sent[i].Sequence) {
			t.Errorf("message %d came back as %v %v %q", i, got.Value, got.Sequence, got.Data)
		}
	}
}
