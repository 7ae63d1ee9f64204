package main

import (
	"io"
	"strings"
	"testing"
)

func TestReportFailsOnAnyDifference(t *testing.T) {
	published := []story{{"news", "a", "routed"}, {"news", "b", "unrouted"}}
	onRabbitMQ := deliveries{"routed": {"q1", "q2"}}
	for _, tc := range []struct {
		name     string
		onTarget deliveries
		want     string // in the error; "" for none
	}{
		{"same", deliveries{"routed": {"q2", "q1"}}, ""},
		{"lost", deliveries{"routed": {"q1"}}, "message 1"},
		{"duplicated", deliveries{"routed": {"q1", "q2", "q2"}}, "message 1"},
		{"over-delivered", deliveries{"routed": {"q1", "q2"}, "unrouted": {"q1"}}, "message 2"},
		{"invented", deliveries{"routed": {"q1", "q2"}, "other": {"q1"}}, `q1 got "other"`},
	} {
		err := report(io.Discard, published, []string{"news/a", ""}, onRabbitMQ, tc.onTarget)
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: report = %v, want %q", tc.name, err, tc.want)
		}
	}
}
