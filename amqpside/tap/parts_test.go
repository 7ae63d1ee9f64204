package tap

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

func TestPartsAreJoinedWhateverLiesBetween(t *testing.T) {
	want := &Envelope{Reason: "large", Routed: true, Owed: []string{"q"}, ParkedAt: time.Unix(5, 0), Message: amqpside.Message{
		RoutingKey: "k", Headers: amqpside.Table{"h": "v"}, Body: []byte(strings.Repeat("0123456789", 100)),
	}}
	parts, interrupted := want.SealInParts("parked", 3), want.SealInParts("parked", 2)
	var j joiner
	var whole []*Delivery
	for i, m := range []*amqpside.Message{interrupted[0], parts[2], want.Seal("parked"), parts[0], parts[1]} {
		if d := j.add(&Delivery{Message: *m, Tag: uint64(i)}); d != nil {
			whole = append(whole, d)
		}
	}
	if len(whole) != 2 || whole[1].Tag != 4 || !slices.Equal(whole[1].otherTags, []uint64{1, 3}) {
		t.Fatalf("got %d messages", len(whole))
	}
	for _, d := range whole {
		if got, err := OpenEnvelope(&d.Message); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("message %d did not come back whole: %v", d.Tag, err)
		}
	}
	if _, err := OpenEnvelope(&j.leftover().Message); err == nil || !strings.Contains(err.Error(), "part 1 of 2") || j.leftover() != nil {
		t.Errorf("the stray part gave %v", err)
	}
}
