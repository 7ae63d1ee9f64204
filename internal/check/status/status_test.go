package status

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// planOf gives every queue the stage.
func planOf(t *testing.T, v amqpside.Vhost, stage journal.Stage) *journal.Plan {
	options, stages := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}}, map[string]journal.Stage{}
	for _, q := range v.Queues {
		options.Queues[q.Name], stages[q.Name] = mapper.QueueOptions{Mode: stage.Mode()}, stage
	}
	return &journal.Plan{VhostPlan: topotest.Plan(t, &amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, options), Inputs: journal.Inputs{Stages: stages}}
}

// RabbitMQ does not come with the delayed-message plugin, so no test on a broker has it.
func TestAMovedQueueBehindADelayStillNeedsRabbitMQ(t *testing.T) {
	live := amqpside.Vhost{
		Name: "/",
		Exchanges: []amqpside.Exchange{
			{Name: "alternating", Type: amqpside.Direct, Arguments: amqpside.Table{"alternate-exchange": "delay"}},
			{Name: "both", Type: amqpside.Fanout},
			{Name: "delay", Type: amqpside.Delayed, Arguments: amqpside.Table{"x-delayed-type": "fanout"}},
			{Name: "plain", Type: amqpside.Fanout},
		},
		Queues: []amqpside.Queue{{Name: "q"}},
		Bindings: []amqpside.Binding{
			{Source: "both", Destination: "plain", ToExchange: true},
			{Source: "both", Destination: "delay", ToExchange: true},
			{Source: "delay", Destination: "plain", ToExchange: true},
			{Source: "plain", Destination: "q"},
		},
	}
	plan := planOf(t, live, journal.Moved)
	live.Queues, live.Bindings = nil, live.Bindings[:3] // the legacy queue has been deleted
	routing, err := newRouting(&live, plan)
	if err != nil {
		t.Fatal(err)
	}
	const delayed = `queue "q" is behind exchange "delay" of type x-delayed-message`
	for exchange, wantDelay := range map[string]bool{"plain": false, "delay": true, "both": true, "alternating": true} {
		q := &inquiry{answer: new(Readiness), plan: plan, routing: routing, gauge: new(gauge), census: new(census), proofs: map[string]prover.Result{"q": {Verdict: prover.Exact}}}
		if err := q.askExchange(t.Context(), exchange); err != nil {
			t.Fatal(err)
		}
		if reasons := strings.Join(q.answer.Reasons, "\n"); wantDelay != strings.Contains(reasons, delayed) || !wantDelay && reasons != "" {
			t.Errorf("exchange %q: %q", exchange, reasons)
		}
	}
	if routing.reachAll()["q"].plugin == nil {
		t.Error("switching off overlooks the delay")
	}
}

func TestOnlyTheBridgesUserProductAndNameTogetherPassForIt(t *testing.T) {
	peer := func(address, user, product, name string) management.Peer {
		return management.Peer{Address: address, User: user, Product: product, Name: name, Described: true, Tracked: true}
	}
	peers := []management.Peer{
		peer("ours", "bridge", "topicbridge", "topicbridge tap"),
		peer("namesake", "bridge", "pika", "topicbridge tap"),
		peer("library", "bridge", "topicbridge", "billing"),
		peer("lookalike", "billing", "topicbridge", "topicbridge tap"),
		{Address: "new", User: "bridge", Tracked: true},
		{Address: "closing", User: "billing", Described: true},
		{Address: "leftover", User: "billing", Tracked: true},
	}
	for behind, want := range map[bool]string{false: "[namesake library lookalike] [new closing]", true: "[namesake library] [lookalike new closing]"} {
		addresses := func(peers []management.Peer) (all []string) {
			for _, p := range peers {
				all = append(all, p.Address)
			}
			return all
		}
		overdue := map[string]bool{"leftover": true, "namesake": true}
		applications, undecided := clients{peers: peers, users: []string{"bridge"}, behind: behind, overdue: overdue}.sort()
		if got := fmt.Sprint(addresses(applications), addresses(undecided)); got != want {
			t.Errorf("behind=%v: got %s, want %s", behind, got, want)
		}
	}
}

func TestABusyTapIsThroughOnlyOnceWhatItHeldIsAcknowledged(t *testing.T) {
	const never = -1
	for _, c := range []struct {
		name   string
		sample func(second int) tapSample
		want   int
	}{
		{"flowing", func(s int) tapSample { return tapSample{held: 40, acks: int64(10 * s)} }, 15},
		{"empty for a moment", func(s int) tapSample { return tapSample{held: max(3-s, s-3)} }, 3},
		{"stuck", func(int) tapSample { return tapSample{held: 1, acks: 500} }, never},
		{"stuck, with earlier acks reported late", func(s int) tapSample { return tapSample{held: 1, acks: int64(100 * min(s, 10))} }, never},
		{"behind a backlog", func(s int) tapSample { return tapSample{ready: 9, held: 1, acks: int64(100 * s)} }, never},
		{"counting anew", func(s int) tapSample { return tapSample{held: 1, acks: int64(100 - s)} }, never},
	} {
		var p passage
		got, start := never, time.Now()
		for second := 0; second < 30 && got == never; second++ {
			s := c.sample(second)
			s.began = start.Add(time.Duration(second) * time.Second)
			s.ended = s.began
			if p.note(s) {
				got = second
			}
		}
		if got != c.want {
			t.Errorf("%s: through at second %d, want %d", c.name, got, c.want)
		}
	}
}

func TestProblemsOfAQueue(t *testing.T) {
	load := func(messages, consumers int) Load {
		return Load{Exists: new(true), Messages: &messages, Consumers: &consumers}
	}
	waits := amqpside.Table{"x-message-ttl": int64(1000), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"}
	retries := amqpside.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}
	for _, c := range []struct {
		name         string
		stage        journal.Stage
		arguments    amqpside.Table
		legacy, twin Load
		vpn          target.Intake
		want         []Code
	}{
		{name: "an idle drain has no consumer", stage: journal.Draining, legacy: load(0, 0)},
		{name: "a busy one", stage: journal.Draining, legacy: load(500, 1)},
		{name: "none", stage: journal.Draining, legacy: load(1, 0), want: []Code{undrained}},
		{name: "none for a moved queue", stage: journal.Moved, legacy: load(1, 0), want: []Code{undrained}},
		{name: "a mirror's consumers are not ours", stage: journal.Mirrored, legacy: load(1, 0)},
		{name: "retries wait", stage: journal.Draining, arguments: waits, legacy: load(30, 0), twin: load(0, 0)},
		{name: "but not for a twin that is read", stage: journal.Draining, arguments: waits, legacy: load(30, 0), twin: load(0, 1), want: []Code{undrained}},
		{name: "a cutover was killed", stage: journal.Emptying, want: []Code{halfCutOver}},
		{name: "a rollback was", stage: journal.Returning, want: []Code{halfCutOver}},
		{name: "the VPN has room", stage: journal.Mirrored, vpn: target.Intake{Quota: 100, Used: 94}},
		{name: "it has none", stage: journal.Mirrored, vpn: target.Intake{Quota: 100, Used: 95}, want: []Code{full}},
	} {
		o := observation{
			Vhost:  Vhost{Tap: &Tap{Consumers: 1}, Queues: []Queue{{Name: "q", Stage: c.stage, RabbitMQ: c.legacy, Twin: &Endpoint{Load: c.twin}}}},
			plan:   planOf(t, amqpside.Vhost{Name: "/", Queues: []amqpside.Queue{{Name: "q", Arguments: c.arguments}, {Name: "work", Arguments: retries}}}, c.stage),
			census: &census{vpn: c.vpn},
		}
		var got []Code
		for _, problem := range o.problems() {
			got = append(got, problem.Code)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestATerminalGetsTheNotableOfThousandsOfQueues(t *testing.T) {
	v := &Vhost{Problems: []Problem{{Code: full, Queue: "q7"}}}
	for i := range 3000 {
		v.Queues = append(v.Queues, Queue{Name: fmt.Sprint("q", i), Stage: journal.Mirrored, RabbitMQ: Load{Messages: &i}})
	}
	var text strings.Builder
	p := printer{bufio.NewWriter(&text), term.Screen{Interactive: true}}
	p.table(v)
	if err := p.out.Flush(); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(text.String(), "\n")
	if !strings.HasPrefix(lines[2], "  q7 ") || !strings.HasSuffix(lines[2], "!") || !strings.HasPrefix(lines[3], "  q2999 ") ||
		!strings.HasPrefix(lines[2+terminalRows], "  and 2960 more") || !strings.Contains(text.String(), "3000 mirrored") {
		t.Error(text.String())
	}
}
