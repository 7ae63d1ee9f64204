package amqp10

import (
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/topicside"
)

func TestARefusalsTextDecidesNothing(t *testing.T) {
	for _, text := range []string{"SMF AD ack response error", "400 Queue Not Found", "503 No Subscription Match", "Message Too Long"} {
		if kind := kindOf(&amqp.Error{Condition: amqp.ErrCondNotAllowed, Description: text}); kind != topicside.Transient {
			t.Errorf("%q is of kind %d", text, kind)
		}
	}
	if kind := kindOf(&amqp.Error{Condition: amqp.ErrCondMessageSizeExceeded, Description: "over quota"}); kind != topicside.Permanent {
		t.Errorf("AMQP's own condition is of kind %d", kind)
	}
}

func TestARefusalIsDescribedWithItsInfo(t *testing.T) {
	got := describe(&amqp.Error{Condition: amqp.ErrCondNotAllowed, Description: "no", Info: map[string]any{"text": "full", "code": int32(503)}})
	if want := "no (amqp:not-allowed, info {code: 503, text: full})"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
