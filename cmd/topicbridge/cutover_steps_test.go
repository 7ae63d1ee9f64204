package main

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/migration"
)

func TestALongListOfQueuesIsShownOnceAndWheneverItChanges(t *testing.T) {
	all, fewer := strings.Fields("a b c d e"), strings.Fields("a b c e")
	var got strings.Builder
	listSteps(&got, []migration.Step{{Queues: all, What: "flush"}, {Queues: all, What: "drain"}, {Queues: fewer, What: "unbind"}})
	if want := "   1. a, b, c, d, e: flush\n   2. the same 5 queues: drain\n   3. a, b, c, e: unbind\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
