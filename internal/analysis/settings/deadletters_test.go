package settings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// rejects declares a queue that dead-letters to an exchange, by the key if there is one.
func rejects(queue, exchange, key string) string {
	return fmt.Sprintf("queue %s {%s};", queue, deadLettering(exchange, key))
}

// expires is rejects with a TTL.
func expires(queue string, millis int, exchange, key string) string {
	return fmt.Sprintf(`queue %s {"x-message-ttl":%d,%s};`, queue, millis, deadLettering(exchange, key))
}

func deadLettering(exchange, key string) string {
	arguments := fmt.Sprintf(`"x-dead-letter-exchange":%q`, exchange)
	if key != "" {
		arguments += fmt.Sprintf(`,"x-dead-letter-routing-key":%q`, key)
	}
	return arguments
}

// twinsIn maps a topology with every queue in one mode.
func twinsIn(t *testing.T, mode mapper.Mode, text string) (map[string]settings.Twin, []findings.Finding) {
	t.Helper()
	topology := topotest.Parse(t, text)
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}}
	for _, q := range topology.Vhosts[0].Queues {
		options.Queues[q.Name] = mapper.QueueOptions{Mode: mode}
	}
	plan := topotest.Plan(t, topology, options)
	twins, found := settings.Map(plan)
	byName := map[string]settings.Twin{}
	for i, q := range plan.Queues {
		byName[q.Name] = twins[i]
	}
	return byName, found
}

func TestWaits(t *testing.T) {
	const byKey = "topic back; back a.# -> a; back b.# -> b; amq.topic a.* -> a; amq.topic b.* -> b;"
	for _, c := range []struct{ name, topology, want string }{
		{"retry loop", rejects("work", "", "wait") + expires("wait", 500, "", "work"), "wait"},
		{"retry loop without delay", rejects("work", "", "wait") + expires("wait", 0, "", "work"), "wait"},
		{"retry loop of two hours", rejects("work", "", "wait") + expires("wait", 7_200_000, "", "work"), "wait"},
		{"retry loop with two TTLs", expires("work", 9000, "", "wait") + expires("wait", 500, "", "work"), "wait work"},
		{"chain", expires("w1", 500, "", "w2") + expires("w2", 500, "", "work") + "queue work", "w1 w2"},
		{"chain of three", expires("w1", 500, "", "w2") + expires("w2", 500, "", "w3") + expires("w3", 500, "", "work") + "queue work", "w1 w2 w3"},
		{"chain in a loop", rejects("work", "", "w1") + expires("w1", 500, "", "w2") + expires("w2", 500, "", "work"), "w1 w2"},
		{"chain into a loop", expires("w1", 500, "", "w2") + expires("w2", 500, "", "work") + rejects("work", "", "w2"), "w1 w2"},
		{"shared, dead-lettered to", byKey + rejects("a", "amq.fanout", "") + rejects("b", "amq.fanout", "") + expires("wait", 500, "back", "") + "amq.fanout - -> wait", "wait"},
		{"shared, published to", byKey + expires("wait", 500, "back", "") + "amq.fanout - -> wait", "wait"},
		{"shared, reached by CC", byKey + expires("wait", 500, "back", "") + "amq.direct pause -> wait", "wait"},
		{"shared, reached by name", byKey + expires("wait", 500, "back", ""), "wait"},
		{"to itself", expires("q", 500, "", "q"), "q"},
		{"one dead message queue will do", expires("q", 500, "", "dead") + "amq.direct k -> q; queue dead", ""},
		{"RabbitMQ drops them", expires("q", 500, "amq.topic", ""), ""},
		{"no TTL", rejects("q", "amq.fanout", "") + "amq.fanout - -> one; amq.fanout - -> two", ""},
		{"no dead-lettering", `queue q {"x-message-ttl":500}`, ""},
	} {
		for _, mode := range []mapper.Mode{mapper.Mirror, mapper.Drain, mapper.Moved} {
			twins, _ := twinsIn(t, mode, c.topology)
			var waiting []string
			for name, twin := range twins {
				if !twin.Waits {
					continue
				}
				waiting = append(waiting, name)
				if mode != mapper.Mirror && twin.Attributes["respectTtlEnabled"] != false {
					t.Errorf("%s, %s: the twin of %s expires messages", c.name, mode, name)
				}
			}
			slices.Sort(waiting)
			if got := strings.Join(waiting, " "); got != c.want {
				t.Errorf("%s, %s: %q wait, want %q", c.name, mode, got, c.want)
			}
		}
	}
}

func TestASkippedQueueWaitsToo(t *testing.T) {
	twins, _ := twinsIn(t, mapper.Skip, rejects("work", "", "wait")+expires("wait", 500, "", "work"))
	if !twins["wait"].Waits || twins["work"].Waits {
		t.Errorf("got %+v", twins)
	}
}

func TestTheHeadOfAChainKeepsItsDeadMessageQueue(t *testing.T) {
	twins, _ := twinsIn(t, mapper.Moved, expires("w1", 1000, "", "w2")+expires("w2", 1000, "", "work")+"queue work")
	if got := twins["w1"].Attributes["deadMsgQueue"]; got != "w2" {
		t.Errorf("deadMsgQueue is %v, want w2", got)
	}
}

func TestDeadLettersAreSaidToBeDroppedOnlyIfNoKeyLeadsAnywhere(t *testing.T) {
	const common = "direct back; amq.direct pause -> wait; queue work;"
	for _, c := range []struct {
		name, topology string
		dropped        bool
	}{
		{"another key has a binding", expires("wait", 1000, "back", "") + "back job -> work", false},
		{"through another exchange", expires("wait", 1000, "back", "") + "back job => amq.fanout; amq.fanout - -> work", false},
		{"through an alternate", expires("wait", 1000, "x", "") + `direct x {"alternate-exchange":"back"}; back job -> work`, false},
		{"a key may name a queue", expires("wait", 1000, "", ""), false},
		{"the key is replaced", expires("wait", 1000, "back", "other") + "back job -> work", true},
		{"no bindings", expires("wait", 1000, "back", ""), true},
		{"a dead end", expires("wait", 1000, "back", "") + "back job => amq.fanout", true},
		{"no such exchange", expires("wait", 1000, "missing", ""), true},
	} {
		twins, found := twinsIn(t, mapper.Drain, common+c.topology)
		wantCode, wantTTL := findings.DeadLettering.Code, int64(0)
		if c.dropped {
			wantCode, wantTTL = findings.DeadLettersDropped.Code, 1
		}
		if len(found) != 1 || found[0].Code != wantCode {
			t.Errorf("%s: findings %+v, want %s", c.name, found, wantCode)
		}
		if twin := twins["wait"]; twin.Attributes["maxTtl"] != wantTTL || twin.Waits == c.dropped {
			t.Errorf("%s: got %+v", c.name, twin)
		}
	}
}
