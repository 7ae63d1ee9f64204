package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// levels declares three binary levels, each of which a message waits in or passes.
func levels() string {
	text := "topic out; fanout a; out #.a => a; a - -> qa; out #.b -> qb; topic x0; topic x1; topic x2;"
	for level, next := range []string{"out", "x0", "x1"} {
		skipped := strings.Repeat("*.", 2-level)
		text += expires(fmt.Sprint("l", level), 1000<<level, next, "")
		text += fmt.Sprintf("x%d %s1.# -> l%[1]d; x%[1]d %[2]s0.# => %s;", level, skipped, next)
	}
	return text
}

func describe(mechanisms []settings.Mechanism) string {
	var lines []string
	for _, m := range mechanisms {
		line := strings.Join(m.Queues, " ") + " > " + strings.Join(m.Feeds, " ")
		if m.Loop {
			line += " (loop)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestMechanismsAreFoundByShape(t *testing.T) {
	const work = "amq.topic job.# -> work;"
	for _, c := range []struct{ name, topology, want string }{
		{"levels", levels(), "l0 l1 l2 > qa qb"},
		{"retry loop", work + rejects("work", "", "wait") + expires("wait", 500, "", "work"), "wait > work (loop)"},
		{"retry loop whose work queue has a TTL", work + expires("work", 9000, "", "wait") + expires("wait", 500, "", "work"), "wait > work (loop)"},
		{"retry loop by the key that rejection gave", work + rejects("work", "amq.fanout", "work") + "amq.fanout - -> wait;" + expires("wait", 500, "", ""), "wait > work (loop)"},
		{"chain in a loop", work + rejects("work", "", "w1") + expires("w1", 500, "", "w2") + expires("w2", 500, "", "work"), "w1 w2 > work (loop)"},
		{"reached by CC", work + "topic back; back work.# -> work; amq.direct pause -> wait;" + expires("wait", 500, "back", ""), "wait > work"},
		{"scheduler", work + expires("later", 500, "", "work"), "later > work"},
		{"scheduler for a queue that dead-letters", expires("later", 500, "", "work") + rejects("work", "", "dead") + "queue dead", "later > work"},
		{"scheduler that is sent to by name", expires("later", 500, "amq.direct", "k") + "amq.direct k -> work", "later > work"},
		{"tiers", work + expires("5s", 5000, "amq.topic", "job") + expires("1m", 60_000, "amq.topic", "job"), "1m 5s > work"},
		{"a tier that only publishers reach", work + rejects("work", "", "5s") + expires("5s", 5000, "", "work") + expires("1m", 60_000, "", "work"), "1m 5s > work"},
		{"expiration by message", work + rejects("later", "", "work"), "later > work"},
		{"two mechanisms", work + "amq.topic other -> other;" + expires("a", 500, "", "work") + expires("b", 500, "", "other"), "a > work; b > other"},

		{"dead-letter queue", work + rejects("work", "", "dead") + "queue dead", ""},
		{"dead-letter queue and a TTL", work + expires("work", 500, "amq.fanout", "") + "amq.fanout - -> dead", ""},
		{"one TTL for all", "amq.topic a -> a; amq.topic b -> b; queue dead;" + expires("a", 500, "", "dead") + expires("b", 500, "", "dead"), ""},
		{"error queue that is also published to", rejects("a", "", "errors") + rejects("b", "", "errors") + "amq.direct e -> errors", ""},
		{"two dead-letter queues", work + rejects("work", "amq.fanout", "") + "amq.fanout - -> one; amq.fanout - -> two", ""},
		{"to itself", expires("q", 500, "", "q"), ""},
		{"to nowhere", expires("q", 500, "amq.topic", ""), ""},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), mapper.VhostOptions{})
		if got := describe(settings.Mechanisms(plan)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTheConfigSettlesWhatTheShapeLeavesOpen(t *testing.T) {
	unclear := expires("q", 1000, "", "work") + "amq.direct q -> q; queue work;"
	for _, c := range []struct {
		topology       string
		delays         mapper.Delays
		want, wantCode string
	}{
		{unclear, "", "", findings.MayDelay.Code},
		{unclear, mapper.DelaysYes, "q > work", ""},
		{unclear, mapper.DelaysReplaced, "q > work", ""},
		{unclear + "amq.direct k -> work", mapper.DelaysNo, "", ""},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {Delays: c.delays}}})
		mechanisms := settings.Mechanisms(plan)
		twins, found := settings.Map(plan)
		gotCode := ""
		for _, f := range found {
			if f.Code == findings.MayDelay.Code {
				gotCode = f.Code
			}
		}
		if got := describe(mechanisms); got != c.want || gotCode != c.wantCode || twins[0].Waits != (c.want != "") {
			t.Errorf("delays = %q: got %q, finding %q and %+v", c.delays, got, gotCode, twins[0])
		}
		if c.want != "" && mechanisms[0].Replaced != (c.delays == mapper.DelaysReplaced) {
			t.Errorf("delays = %q: got %+v", c.delays, mechanisms[0])
		}
	}
}
