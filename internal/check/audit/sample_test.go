package audit

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

func TestSampleStaysBounded(t *testing.T) {
	var s Sample
	headers := amqpside.Table{"h": strings.Repeat("x", maxSampleBytes/10)}
	for i := range 12 {
		if err := s.add(probe.Probe{Exchange: "x", RoutingKey: strconv.Itoa(i), Headers: headers}); err != nil {
			t.Fatal(err)
		}
	}
	probes, err := probe.Read(bytes.NewReader(s.Bytes()))
	if err != nil || len(probes) != 9 || !s.Truncated() {
		t.Errorf("read back %d messages (%v), truncated %t; want 9, truncated", len(probes), err, s.Truncated())
	}
}
