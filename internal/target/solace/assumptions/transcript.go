package assumptions

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// transcript keeps the broker's replies to one trial. It is safe for concurrent use.
type transcript struct {
	mu      sync.Mutex
	replies []checkup.Reply
}

func (t *transcript) add(request, answer string) {
	const longestAnswer = 16 << 10
	if len(answer) > longestAnswer {
		answer = strings.ToValidUTF8(answer[:longestAnswer], "") + "…"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Polling would repeat itself.
	if reply := (checkup.Reply{Request: request, Answer: answer}); len(t.replies) == 0 || t.replies[len(t.replies)-1] != reply {
		t.replies = append(t.replies, reply)
	}
}

// addOutcome records an AMQP exchange. An error holds the peer's condition, description and info.
func (t *transcript) addOutcome(request, success string, err error) {
	if err != nil {
		t.add("AMQP "+request, err.Error())
	} else {
		t.add("AMQP "+request, success)
	}
}

// recording returns a context whose SEMP requests are recorded.
func (t *transcript) recording(ctx context.Context) context.Context {
	return semp.WithRecorder(ctx, func(r semp.Reply) {
		reply := target.ReplyOf(r)
		t.add(reply.Request, reply.Answer)
	})
}

func (t *transcript) all() []checkup.Reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.replies)
}
