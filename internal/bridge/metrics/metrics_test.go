package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// scraper serves whatever counts it is given, with places for that many queues.
func scraper(t *testing.T, places int) func(...bridge.VhostCounts) string {
	var current []bridge.VhostCounts
	registry := prometheus.NewRegistry()
	registry.MustRegister(newCollector(func() []bridge.VhostCounts { return current }, places))
	return func(vhosts ...bridge.VhostCounts) string {
		t.Helper()
		current = vhosts
		answer := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		if answer.Code != http.StatusOK {
			t.Fatal(answer.Body)
		}
		return answer.Body.String()
	}
}

func mirrored(name string, copies uint64) bridge.QueueCounts {
	return bridge.QueueCounts{Name: name, Stage: journal.Mirrored, CopyCounts: bridge.CopyCounts{ByName: copies}}
}

func vhostOf(queues ...bridge.QueueCounts) bridge.VhostCounts {
	return bridge.VhostCounts{Name: "/", Queues: queues}
}

// assertSeries compares those of a metric that are not zero, each as its queue and its value.
func assertSeries(t *testing.T, served, metric string, want ...string) {
	t.Helper()
	var got []string
	for _, m := range regexp.MustCompile(`(?m)^topicbridge_`+metric+`\{queue="(.*?)".*\} ([1-9]\d*)$`).FindAllStringSubmatch(served, -1) {
		got = append(got, m[1]+" "+m[2])
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has %q, want %q", metric, got, want)
	}
}

func TestQueuesOverTheCapAreSummedAndNoCounterJumps(t *testing.T) {
	scrape := scraper(t, 2)
	served := scrape(vhostOf(mirrored("b", 1), mirrored("c", 2), mirrored("d", 4), mirrored("e", 8)))
	assertSeries(t, served, "queue_copies_total", "b 1", "c 2", "topicbridge.other 12")
	assertSeries(t, served, "queue_stage", "b 1", "c 1", "topicbridge.other 2")

	served = scrape(vhostOf(mirrored("a", 100), mirrored("b", 1), mirrored("c", 3), mirrored("d", 4), mirrored("e", 8)))
	assertSeries(t, served, "queue_copies_total", "b 1", "c 3", "topicbridge.other 112")

	// Two queues go, and d gets the place that one of them had.
	served = scrape(vhostOf(mirrored("c", 3), mirrored("d", 5), mirrored("e", 10)))
	assertSeries(t, served, "queue_copies_total", "c 3", "d 1", "topicbridge.other 114")
}

func TestTroubleIsNamedThoughHealthyQueuesFillTheCap(t *testing.T) {
	scrape := scraper(t, 1)
	v := vhostOf(mirrored("a", 1), mirrored("b", 1), mirrored("c", 1))
	v.Queues[1].Blind, v.Queues[2].Blind, v.Blind = 2, 3, 5
	v.Waiting = map[bridge.Overflow]int{"b": 7, "c": 9, "d": 1}
	served := scrape(v)
	assertSeries(t, served, "waiting_messages", "b 7", "topicbridge.other 10")
	assertSeries(t, served, "blind_intervals_total", "b 2", "topicbridge.other 3")

	v.Queues, v.Waiting = v.Queues[:1], nil
	served = scrape(v)
	assertSeries(t, served, "waiting_messages")
	assertSeries(t, served, "blind_intervals_total", "topicbridge.other 5")
}

func TestTheCapHoldsOverAllVhosts(t *testing.T) {
	vhosts := make([]bridge.VhostCounts, 4)
	for i := range vhosts {
		vhosts[i] = bridge.VhostCounts{Name: fmt.Sprint("v", i), Waiting: map[bridge.Overflow]int{}, Blind: 2000}
		for n := range 2000 {
			q := mirrored(fmt.Sprint("q", n), 1)
			q.Blind = 1
			vhosts[i].Queues = append(vhosts[i].Queues, q)
			vhosts[i].Waiting[bridge.Overflow(q.Name)] = 1
		}
	}
	const seriesPerQueue = 6
	if named := strings.Count(scraper(t, maxQueues)(vhosts...), `queue="q`); named != seriesPerQueue*maxQueues {
		t.Errorf("%d series name a queue", named)
	}
}

func TestNamesThatAreNotUTF8DoNotCollide(t *testing.T) {
	served := scraper(t, 10)(vhostOf(mirrored("\xfe", 1), mirrored("\xff", 2)))
	assertSeries(t, served, "queue_copies_total", "topicbridge.other 3")
}

func readConfig(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../../configs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryAlertIsTestedFiringAndQuiet(t *testing.T) {
	tests := readConfig(t, "alerts_test.yml")
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readConfig(t, "alerts.yml"), -1)
	if len(alerts) == 0 {
		t.Fatal("found no alerts")
	}
	for _, alert := range alerts {
		for state, pattern := range map[string]string{"firing": `\n +- exp_labels`, "quiet": ` \[\]`} {
			if !regexp.MustCompile(`alertname: ` + alert[1] + `\n +exp_alerts:` + pattern).MatchString(tests) {
				t.Errorf("%s is not tested %s", alert[1], state)
			}
		}
	}
}
