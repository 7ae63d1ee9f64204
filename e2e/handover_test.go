//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/analysis/services"
)

// team follows a hand-over page: it appends the config lines to one file, and gives the commands to a shell.
type team struct {
	*world
	config string
	bridge *process
}

func newTeam(w *world) *team {
	t := &team{world: w, config: w.writeFile("the team's $HOME.hcl", w.configText())}
	check(w.t, os.Symlink(plainBinary, filepath.Join(filepath.Dir(t.config), "topicbridge")))
	t.bridge = start(w.t, "run", "--apply", "-c", t.config)
	t.bridge.awaitLog("msg=bridging", 1)
	return t
}

func (t *team) services(args ...string) *process {
	return launch(t.t, exec.Command(plainBinary, append([]string{"services", "-c", t.config}, args...)...))
}

// await returns the estate once RabbitMQ's statistics show what the condition wants.
func (t *team) await(what string, holds func(*services.Estate) bool, args ...string) (e *services.Estate) {
	t.t.Helper()
	eventually(t.t, what, func() bool {
		e = decode[*services.Estate](t.t, []byte(t.services(append(args, "--format", "json")...).expect(0).stdout.String()))
		return holds(e)
	})
	return e
}

var fencedBlock = regexp.MustCompile("(?s)```(hcl|sh)\n(.*?)```")

func (t *team) follow(page, section string) {
	t.t.Helper()
	_, text, _ := strings.Cut(page, "\n## "+section+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	blocks := fencedBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) < 2 {
		t.t.Fatalf("section %q lacks config lines or commands:\n%s", section, page)
	}
	for _, block := range blocks {
		if block[1] == "hcl" {
			t.appendConfig(block[2])
			continue
		}
		if strings.Contains(block[2], "--ready") {
			t.bridge.signal(syscall.SIGHUP)
			t.bridge.awaitLog("msg=reloaded", 1)
		}
		launch(t.t, exec.Command("env", "PATH="+filepath.Dir(t.config), "/bin/sh", "-ec", block[2])).expect(0)
	}
}

func (t *team) appendConfig(text string) {
	before, err := os.ReadFile(t.config)
	check(t.t, err)
	check(t.t, os.WriteFile(t.config, append(before, text...), 0o600))
}

// holdFrom consumes from a queue, and acknowledges nothing.
func (w *world) holdFrom(queue string) *world {
	w.t.Helper()
	check(w.t, w.channel.Qos(1, 0, false))
	_, err := w.channel.Consume(queue, "", false, false, false, false, nil)
	check(w.t, err)
	return w
}

func describeMoves(e *services.Estate) (moves []string) {
	for _, m := range e.Moves {
		moves = append(moves, fmt.Sprintf("%s %d %s", m.State, m.Wave, strings.Join(m.Services, "+")))
	}
	return moves
}

func TestAHandOverPageMovesItsServiceAndRollsItBack(t *testing.T) {
	t.Parallel()
	const orders, invoices, lookalike = "or${ders}", `in*voices ${x} "%{y}" it's`, `in-voices ${x} "%{y}" it's`
	w := newWorld(t)
	w.exchange(orders, "topic", nil)
	w.exchange("dlx", "fanout", nil)
	w.queue(invoices, amqp.Table{"x-dead-letter-exchange": "dlx"})
	w.queue("log", amqp.Table{"x-queue-type": "stream"})
	w.bind("dlx", "", "dead", nil)
	w.queue("polled", nil)
	for queue, key := range map[string]string{invoices: "placed", lookalike: "paid", "log": "placed", "spare": "never"} {
		w.bind(orders, key, queue, nil)
	}
	w.rules = fmt.Sprintf("vhost %q {\nqueue \"*\" { mode = \"mirror\" }\n}\n", w.vhost)
	team := newTeam(w)
	billing := []*world{w.asService("billing-7d9f8b6c5-xk2lp").holdFrom(invoices), w.asService("billing-7d9f8b6c5-b4zzt").holdFrom(invoices)}
	w.asService("shipping@host1").holdFrom(lookalike)

	audit := w.audit("--format", "json", "--count", "4")
	w.asService("shop").publish(numbered(orders, "placed", 0, 3)...)
	billing[0].publish(text(orders, "paid", "by billing"))
	seen := []string{"--traffic", w.writeFile("audit.json", audit.expect(0).stdout.String())}
	want := []string{"open 1 polled", "open 1 shipping", "open 2 billing", "open 3 shop", "blocked 0 log"}
	ref := func(queue string) services.Ref { return services.Ref{Vhost: w.vhost, Name: queue} }
	e := team.await("the services", func(e *services.Estate) bool {
		w.publish(text("", "polled", "job"))
		_, _, err := w.channel.Get("polled", true)
		check(t, err)
		backlog, polled := e.Queue(ref(invoices)).Backlog, e.Queue(ref("polled"))
		measured := backlog != nil && *backlog == 3 && polled.RateIn != nil && *polled.RateIn > 0 && *polled.RateOut > 0
		return measured && slices.Equal(describeMoves(e), want) && len(e.Unobserved) == 0
	}, seen...)
	if q := e.Queue(ref(invoices)); len(q.ConsumedBy) != 2 || q.ConsumedBy[0] != (services.Consumer{Service: "billing", Library: "lib-billing-7d9f8b6c5-b4zzt 1.2", Count: 1}) {
		t.Errorf("consumed by %+v", q.ConsumedBy)
	}
	if spare, dead := e.Queue(ref("spare")).Role, e.Queue(ref("dead")).Role; spare != services.Idle || dead != services.DeadLetters {
		t.Errorf("the roles are %s and %s", spare, dead)
	}
	w.with(`queue "log" { mode = "drain" }`).cli("cutover", "--dry-run").expect(1, e.Moves[4].Blockers[0].Message)
	team.services("biling").expect(1, `the nearest is "billing"`)

	page := team.services(append(seen, "billing", "--format", "markdown")...).expect(0).stdout.String()
	twin := regexp.MustCompile("new:\\*\\* `queue://(in_voices.*)`").FindStringSubmatch(page)
	topic := regexp.MustCompile(`<code>(topic://.*)/&lt;key words`).FindStringSubmatch(page)
	if twin == nil || topic == nil {
		t.Fatalf("the page lacks an address:\n%s", page)
	}
	team.follow(page, "Open the way back to RabbitMQ")
	for _, process := range billing {
		check(t, process.conn.Close())
	}
	team.follow(page, "Cut over")
	w.awaitTwin(twin[1], 3)
	w.sendNatively(strings.NewReplacer("&#36;", "$", "&#123;", "{").Replace(topic[1])+"/paid", native("from the target", nil))
	eventually(t, "the message for shipping", func() bool { return w.depth(lookalike) == 1 })

	// Its consumers have left RabbitMQ, and the bridge's drain has taken their place.
	isDone := func(e *services.Estate) bool {
		s := e.Service("billing")
		return s != nil && e.Move(s.Move).State == services.Done && len(e.Services) == 4 // and shipping, log and polled
	}
	team.await("billing to be done", isDone)
	asUser := w.asManagementUser()
	var blinkered *services.Estate
	// It goes by the queues' counts of consumers, which RabbitMQ samples only now and then.
	eventually(t, "a user without the monitoring tag not to count the bridge as a consumer", func() bool {
		blinkered = decode[*services.Estate](t, []byte(asUser.cli("services", "--format", "json").expect(0).stdout.String()))
		return blinkered.Moves[0].State == services.Done
	})
	if !strings.Contains(strings.Join(blinkered.Unobserved, ""), "monitoring tag") {
		t.Errorf("without the monitoring tag, nothing is said: %q", blinkered.Unobserved)
	}
	if role := blinkered.Queue(ref(lookalike)).Role; role != services.Consumed {
		t.Errorf("without the monitoring tag, a consumed queue is %s", role)
	}

	team.follow(page, "Finish")
	w.publish(text(orders, "placed", "3"))
	w.awaitTwin(twin[1], 4)
	team.follow(page, "Roll back")
	if got := slices.Sorted(slices.Values(bodies(w.take(invoices)))); !slices.Equal(got, []string{"0", "1", "2", "3"}) {
		t.Errorf("the legacy queue has %q", got)
	}
}
