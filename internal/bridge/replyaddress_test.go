package bridge

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestEveryQueueNameGetsAnAddressThatCannotBeAltered(t *testing.T) {
	key, otherKey := newReplyKey(), newReplyKey()
	root := (&mapper.VhostPlan{SharedRoot: strings.Repeat("long", 40)}).ReplyTopic()
	otherRoot := (&mapper.VhostPlan{SharedRoot: "other"}).ReplyTopic()
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(1, amqpside.MaxKeyBytes).Draw(t, "length")
		queue := string(rapid.SliceOfN(rapid.Byte(), length, length).Draw(t, "queue"))
		topic, name := key.address(root, queue)
		if err := topicside.CheckTopic(strings.TrimPrefix(topic, "#")); err != nil || !topicside.Fits(topic) {
			t.Fatalf("%q is no topic: %v", topic, err)
		}
		got, genuine := key.read(root, topicside.Destination{Name: topic})
		if !genuine || got != name || got != (callerName{text: queue}) && got != abridge(queue) {
			t.Fatalf("%q is read as %+v, %t", topic, got, genuine)
		}

		altered := []byte(topic)
		at := rapid.IntRange(0, len(topic)-1).Draw(t, "at")
		altered[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		forOtherKey, _ := otherKey.address(root, queue)
		forOtherVhost, _ := key.address(otherRoot, queue)
		for _, forged := range []string{string(altered), topic[:at], topic + "x", forOtherKey, forOtherVhost, strings.Replace(forOtherVhost, otherRoot, root, 1)} {
			if _, genuine := key.read(root, topicside.Destination{Name: forged}); genuine {
				t.Fatalf("%q passes for %q", forged, topic)
			}
		}
	})
}
