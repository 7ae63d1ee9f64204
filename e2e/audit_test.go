//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

// audit switches tracing on, and returns once the audit is listening.
func (w *world) audit(args ...string) *process {
	w.t.Helper()
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	p := w.cli(append([]string{"audit"}, args...)...)
	p.awaitLog("msg=listening", 1)
	return p
}

func auditedWith(exchange, key string, headers amqp.Table) message {
	return message{exchange, key, amqp.Publishing{Headers: headers, Body: []byte("body-secret")}}
}

// assertAudited compares, for each queue, "messages subscribed straight" and its
// flags with their counts and example keys. The vhost's own flags are under "".
func assertAudited(t *testing.T, p *process, want map[string]string) {
	t.Helper()
	describe := func(flags traffic.Flags) (text string) {
		for _, f := range flags {
			text += fmt.Sprintf(" %s:%d:%.8s", f.Code, f.Count, f.Example.RoutingKey)
		}
		return text
	}
	v := decode[traffic.Report](t, []byte(p.stdout.String())).Vhosts[0]
	got := map[string]string{}
	if len(v.Flags) > 0 {
		got[""] = strings.TrimSpace(describe(v.Flags))
	}
	for _, q := range v.Queues {
		got[q.Name] = fmt.Sprintf("%d %d %d%s", q.Messages, q.Subscribed, q.ByName, describe(q.Flags))
	}
	if !maps.Equal(got, want) || v.TracesMissed {
		t.Errorf("traces missed: %t\ngot  %q\nwant %q", v.TracesMissed, got, want)
	}
}

func TestAuditFlagsWhatATapCannotSee(t *testing.T) {
	w := newWorld(t)
	w.exchange("unrouted", "fanout", nil)
	w.exchange("orders", "direct", amqp.Table{"alternate-exchange": "unrouted"})
	w.bind("unrouted", "", "leftovers", nil)
	for _, queue := range []string{"open", "blind", "drained", "skipped"} {
		w.bind("orders", queue, queue, nil)
	}
	w.rules = fmt.Sprintf("vhost %q {\nqueue \"drained\" { mode = \"drain\" }\nqueue \"skipped\" { mode = \"skip\" }\n}", w.vhost)
	p := w.audit("--count", "8", "--format", "json")
	w.publish(
		auditedWith("orders", "open", amqp.Table{"BCC": []any{"blind", "drained", "skipped"}}),
		auditedWith("orders", "open", amqp.Table{"CC": []any{"blind"}}),
		auditedWith("orders", "nobody", amqp.Table{"BCC": []any{"blind"}}),
		auditedWith("orders", "untapped", amqp.Table{"BCC": []any{"skipped"}}),
		text("", "open", ""), text("", "drained", ""), text("", "skipped", ""), text("", "no-such-queue", ""),
	)
	assertAudited(t, p.expect(2), map[string]string{
		"open": "3 2 0 default-exchange:1:open", "blind": "3 0 1 bcc:2:open", "leftovers": "0 0 0 bcc-alternate:1:nobody",
		"drained": "2 0 2", "skipped": "3 0 0",
	})
}

func TestAuditFlagsOversizedKeys(t *testing.T) {
	w := newWorld(t)
	w.exchange("logs", "topic", nil)
	w.exchange("short", "topic", nil)
	w.bind("logs", "#", "all", nil)
	w.bind("short", "#.error", "errors", nil)
	w.rules = fmt.Sprintf("vhost %q {\nexchange \"short\" { max_key_words = 2 }\n}", w.vhost)
	p := w.audit("--count", "4", "--format", "json")
	w.publish(text("logs", strings.Repeat("k", 250), ""), text("logs", strings.Repeat("a.", 127)+"a", ""),
		text("short", "a.error", ""), text("short", "a.b.error", ""))
	assertAudited(t, p.expect(2), map[string]string{
		"all": "2 0 2 key-too-long:1:kkkkkkkk key-too-deep:1:a.a.a.a.", "errors": "2 1 1 over-max-key-words:1:a.b.erro",
	})
}

func TestAuditFlagsDrift(t *testing.T) {
	w := newWorld(t)
	w.exchange("x", "direct", nil)
	w.bind("x", "old", "q", nil)
	w.useExport()
	w.rules = fmt.Sprintf("vhost %q {\nqueue \"tmp.*\" { mode = \"skip\" }\n}", w.vhost)
	check(t, w.channel.QueueUnbind("q", "old", "x", nil))
	w.bind("x", "new", "q", nil)
	w.bind("x", "late", "latecomer", nil)
	w.bind("x", "late", "tmp.1", nil)
	w.queue("w1@h.celery.pidbox", expiring)
	w.bind("x", "late", "w1@h.celery.pidbox", nil)
	w.bind("x", "late", "lasting.celery.pidbox", nil)
	for _, name := range []string{"", "private"} {
		q, err := w.channel.QueueDeclare(name, false, false, true, false, nil)
		check(t, err)
		check(t, w.channel.QueueBind(q.Name, "late", "x", false, nil))
	}
	w.exchange("y", "direct", nil)
	w.bind("y", "bound", "q", nil)
	p := w.audit("--count", "6", "--format", "json")
	w.publish(text("x", "old", ""), text("x", "new", ""), text("x", "late", ""), text("", "latecomer", ""), text("y", "bound", ""), text("y", "unbound", ""))
	assertAudited(t, p.expect(2), map[string]string{
		"q": "2 0 0 drift-missing:1:old drift-extra:1:new unknown-exchange:1:bound", "latecomer": "2 0 0 unknown-queue:2:late",
		"lasting.celery.pidbox": "1 0 0 unknown-queue:1:late", "": "unknown-exchange:1:unbound",
	})
}

func TestAuditAgreesBesideABridgeWithAMovedQueue(t *testing.T) {
	w := newWorld(t)
	w.exchange("x", "fanout", nil)
	w.bind("x", "", "gone", nil)
	w.bind("x", "", "here", nil)
	w.useExport()
	w.rules = fmt.Sprintf("vhost %q {\nqueue \"gone\" { mode = \"moved\" }\n}", w.vhost)
	w.bridge()
	_, err := w.channel.QueueDelete("gone", false, false, false)
	check(t, err)
	p := w.audit("--count", "200", "--format", "json")
	w.publish(numbered("x", "", 0, 210)...)
	assertAudited(t, p.expect(0), map[string]string{"gone": "200 200 0", "here": "200 200 0"})
}

func TestAuditReportsOnInterruptAndSavesMessagesForRoute(t *testing.T) {
	w := newWorld(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "pdf\x1b[31m", amqp.Table{"format": "pdf"})
	saved := w.writeFile("messages.jsonl", "stale")
	p := w.audit("--save", saved)
	w.publish(
		auditedWith("docs", "", amqp.Table{"format": "pdf", "token": "header-secret-1"}),
		auditedWith("docs", "", amqp.Table{"format": "pdf", "token": "header-secret-2"}),
		auditedWith("docs", "", amqp.Table{"format": "zip"}),
	)
	p.signal(os.Interrupt)
	p.expect(0, "3 messages seen, all routed as planned", `pdf\x1b[31m`)
	file, err := os.ReadFile(saved)
	check(t, err)
	if all := string(file) + p.output(); strings.Contains(all, "secret") || strings.Contains(all, "\x1b") {
		t.Errorf("a secret or an escape got out:\n%q", all)
	}
	var routed []int
	for line := range strings.Lines(w.cli("route", "--messages", saved, "--format", "json").expect(0).stdout.String()) {
		routed = append(routed, len(decode[struct{ RabbitMQ []string }](t, []byte(line)).RabbitMQ))
	}
	if !slices.Equal(routed, []int{1, 0}) {
		t.Errorf("the saved messages reach %v queues, want [1 0]:\n%s", routed, file)
	}
	eventually(t, "the audit's queues to go", func() bool {
		return !strings.Contains(string(w.api(http.MethodGet, "queues", "", "")), "topicbridge.audit")
	})
}

func TestAuditNotesDroppedTraces(t *testing.T) {
	w := newWorld(t)
	w.exchange("x", "fanout", nil)
	p := w.audit()
	p.signal(syscall.SIGSTOP)
	w.publish(numbered("x", "", 0, 100)...) // fills the prefetch window
	w.publish(slices.Repeat([]message{text("x", "", strings.Repeat("x", 1<<20))}, 80)...)
	p.signal(syscall.SIGCONT)
	p.signal(os.Interrupt)
	p.expect(0, "dropped traces")
}

func TestAuditTellsHowToSwitchTracingOn(t *testing.T) {
	w := newWorld(t)
	w.queue("q", nil)
	advice := []string{"rabbitmqctl trace_on -p '" + w.vhost + "'", "throughput", "trace_off"}
	w.cli("audit").expect(1, append(advice, "tracing is off, and")...)
	if decode[struct{ Tracing bool }](t, w.api(http.MethodGet, "vhosts", "", "")).Tracing {
		t.Error("audit switched tracing on")
	}
	w.audit("--for", "100ms").expect(1, append(advice, "saw no message")...)
}
