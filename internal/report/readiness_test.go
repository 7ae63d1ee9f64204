package report

import (
	"maps"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func statuses(r *Report) map[string]string {
	all := map[string]string{}
	for _, q := range slices.Concat(r.assess()...) {
		all[q.Name] = q.status()
	}
	return all
}

func waiving(codes ...string) (lines []string) {
	return mapped(codes, func(code string) string { return `waive "` + code + `" { reason = "known" }` })
}

func TestAQueueIsReadyOnlyIfNothingBearsOnIt(t *testing.T) {
	const (
		byName   = `topic x; queue q {"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead"}; x a -> q; x b -> dead; x c -> other`
		consumed = `queue "q" { delays = "no" }`
		upstream = `topic x {"odd":1}; topic y {"alternate-exchange":"z"}; fanout z; topic w; x # => y; z - -> q; w a -> other`
		plugin   = "x-consistent-hash x; topic y; x 1 -> q; y a -> other"
	)
	for name, c := range map[string]struct {
		topology string
		config   []string
		want     map[string]string
	}{
		"verdicts": {"topic x; x a -> q; x #.a -> late; x b -> gone", []string{`queue "gone" { mode = "skip" }`},
			map[string]string{"q": "ready", "late": "limited: needs the bridge", "gone": "skipped"}},
		"no bindings":         {"queue q", nil, map[string]string{"q": "undecided: default-exchange-only"}},
		"no bindings, waived": {"queue q", waiving("default-exchange-only"), map[string]string{"q": "limited: has no bindings"}},
		"passed by, waived": {"direct q; q q -> q", waiving("default-exchange-likely"),
			map[string]string{"q": "limited: its twin may miss messages"}},
		"a setting":            {`topic x; queue q {"x-max-length":5,"x-overflow":"reject-publish"}; x a -> q`, nil, map[string]string{"q": "undecided: max-length"}},
		"a waived setting":     {`topic x; queue q {"odd":5}; x a -> q`, waiving("unmapped-setting"), map[string]string{"q": "ready"}},
		"an exchange upstream": {upstream, nil, map[string]string{"q": "undecided: unmapped-setting", "other": "ready"}},
		"dead letters by name": {byName, []string{consumed}, map[string]string{
			"q": "undecided: default-exchange-dead-letters", "dead": "undecided: default-exchange-dead-letters", "other": "ready",
		}},
		"dead letters by name, waived": {byName, append(waiving("default-exchange-dead-letters"), consumed),
			map[string]string{"q": "ready", "dead": "limited: its twin may miss messages", "other": "ready"}},
		"a vhost's warning": {"topic x; x a -> pricing; x b -> replies", nil,
			map[string]string{"pricing": "undecided: replies-likely", "replies": "undecided: replies-likely"}},
		"a mistyped block": {"topic x; x a -> q", []string{`queue "typo" { mode = "drain" }`}, map[string]string{"q": "undecided: unused-config"}},
		"an error":         {plugin, nil, map[string]string{"q": "blocked: plugin-exchange", "other": "ready"}},
		"a waived error":   {plugin, waiving("plugin-exchange"), map[string]string{"q": "blocked: its routing is not proved", "other": "ready"}},
		"a topic endpoint": {`headers h; h - -> q {"a":"b"}`, []string{`queue "q" { selector_by = "endpoint" }`},
			map[string]string{"q": "limited: its selector limits its moves"}},
	} {
		if got := statuses(New(estateOf(t, topotest.Parse(t, c.topology), c.config...), nil)); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNoWaiverMakesAQueueReadyThatCutoverRefuses(t *testing.T) {
	for code, change := range map[string]func(*amqpside.Queue){
		"stream":         func(q *amqpside.Queue) { q.Type = amqpside.Stream },
		"queue-lifetime": func(q *amqpside.Queue) { q.AutoDelete = true },
	} {
		topology := topotest.Parse(t, "topic x; x a -> q")
		change(&topology.Vhosts[0].Queues[0])
		if got := statuses(New(estateOf(t, topology, waiving(code)...), nil))["q"]; got != "limited: cutover cannot drain it" {
			t.Errorf("with %s waived, the queue is %q", code, got)
		}
	}
}

func TestNoWaiverMakesAQueueReadyWhoseFrameworkCannotMove(t *testing.T) {
	t.Parallel()
	got := statuses(planFrameworks(t, waiving("framework-masstransit")[0], "dotnet"))
	for queue, want := range map[string]string{
		"order-audit": "limited: its framework has no transport", "audit": "undecided: framework-nservicebus",
		"nsb.v2.delay-level-13": "undecided: delay-queues, framework-nservicebus",
	} {
		if got[queue] != want {
			t.Errorf("%s is %q, want %q", queue, got[queue], want)
		}
	}
}

func TestAWaivedErrorOfTheVhostLimitsItsQueues(t *testing.T) {
	r := sample()
	r.Findings = []findings.Finding{{Code: "policy-captures-tap", Severity: findings.Error, Vhost: "/", Kind: "policy", Waived: "known"}}
	if got := statuses(r)["billing"]; got != "limited: has a waived error" {
		t.Errorf("billing is %q", got)
	}
}
