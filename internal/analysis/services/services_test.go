package services_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// scene is an estate in which every queue is observed, and is busy unless it is given.
type scene struct {
	topology, config string
	version          string // of RabbitMQ
	// consumers holds connection names by queue. All have one user.
	consumers map[string]string
	usage     map[string]services.Usage
	stages    map[string]services.Stage
	clients   *traffic.Clients
}

func client(name string) traffic.Client {
	return traffic.Client{User: "app", Name: name, Library: "pika", Described: true}
}

func (s scene) analyse(t *testing.T) *services.Estate {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.hcl")
	if err := os.WriteFile(path, []byte("queue \"*\" { mode = \"moved\" }\n"+s.config), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := estate.LoadConfig(path)
	if err != nil {
		t.Fatal(err)
	}
	topology := topotest.Parse(t, s.topology)
	topology.Vhosts[0].BrokerVersion = s.version
	e, err := estate.New(c, topology)
	if err != nil {
		t.Fatal(err)
	}
	v := services.Vhost{Goal: e.Plan.Vhosts[0], Stages: s.stages, Usage: map[string]services.Usage{}}
	for _, q := range v.Goal.Queues {
		v.Usage[q.Name] = services.Usage{Load: services.Load{Consumers: new(0), Backlog: new(0)}}
	}
	for queue, names := range s.consumers {
		u := services.Usage{Load: services.Load{Consumers: new(len(strings.Fields(names))), Backlog: new(0)}}
		for name := range strings.FieldsSeq(names) {
			u.Clients = append(u.Clients, client(strings.TrimPrefix(name, "-")))
		}
		v.Usage[queue] = u
	}
	for queue, u := range s.usage {
		v.Usage[queue] = u
	}
	if s.clients != nil {
		e.Traffic = &traffic.Report{Vhosts: []traffic.Vhost{{Name: "/", Clients: s.clients}}}
		v.Traffic = e.Traffic.Vhost("/")
	}
	return report.NewServices(e, services.Input{Vhosts: []services.Vhost{v}, Names: c, CompetingBridges: c.Source.Queues().Shared}).Estate
}

// describe gives each move as its state or wave, services, queues, ties and blockers.
func describe(e *services.Estate) (moves []string) {
	for _, m := range e.Moves {
		words := []string{string(m.State), strings.Join(m.Services, "+")}
		if m.State == services.Open {
			words[0] = fmt.Sprint(m.Wave)
		}
		var queues []string
		for _, q := range m.Queues {
			queues = append(queues, q.Name)
		}
		words = append(words, fmt.Sprint(queues))
		for _, tie := range m.Together {
			words = append(words, tie.Code)
		}
		for _, b := range m.Blockers {
			words = append(words, string(b.Blocks)+":"+b.Code)
		}
		moves = append(moves, strings.Join(slices.Compact(words), " "))
	}
	return moves
}

func publishes(name, exchange string, queues ...string) traffic.Publish {
	p := traffic.Publish{Client: client(name), Exchange: exchange, Messages: 1}
	for _, queue := range queues {
		p.Queues = append(p.Queues, traffic.Reach{Queue: queue, Messages: 1})
	}
	return p
}

func calls(style traffic.Style) *traffic.Clients {
	return &traffic.Clients{Calls: []traffic.Call{{Caller: client("B"), Exchange: "x", Queue: "a", Style: style, ReplyQueue: "b", Requests: 1}}}
}

func TestTheOrderOfMoves(t *testing.T) {
	const (
		two   = "topic x; x a -> a; x b -> b;"
		three = two + "x c -> c;"
		skipA = `queue "a" { mode = "skip" }` + "\n"
	)
	deadLetters := func(queue, key string) string {
		return fmt.Sprintf(`queue %s {"x-dead-letter-exchange":"x","x-dead-letter-routing-key":%q};`, queue, key)
	}
	ab, abc := map[string]string{"a": "A", "b": "B"}, map[string]string{"a": "A", "b": "B", "c": "C"}
	drained := services.Stage{Name: "draining", Mode: mapper.Drain}
	for name, c := range map[string]struct {
		scene
		want []string
	}{
		"pods of one service":  {scene{topology: two, consumers: map[string]string{"a": "A-0 A-1", "b": "A-0"}}, []string{"1 A [a b]"}},
		"one user and no name": {scene{topology: two, consumers: map[string]string{"a": "-", "b": "-"}}, []string{"1 app [a b]"}},
		"told apart by queues": {
			scene{topology: two, config: `service "A" { queues = ["a"] }`, consumers: map[string]string{"a": "-", "b": "-"}},
			[]string{"1 A [a]", "1 app [b]"},
		},
		"a named guest on an owned queue": {
			scene{topology: two, config: `service "A" { queues = ["*"] }`, consumers: map[string]string{"b": "B"}},
			[]string{"1 A+B [a b] shared-queue"},
		},
		"a stand-in does not take a service's name": {scene{topology: two, consumers: map[string]string{"a": "b"}}, []string{"1 b [a]", "1 b@/ [b]"}},

		"dead letters that nobody reads": {
			scene{topology: three + deadLetters("a", "c") + deadLetters("b", "c"), consumers: ab}, []string{"1 A [a c]", "1 B [b c]"},
		},
		"dead letters of one service": {scene{topology: two + deadLetters("a", "b"), consumers: ab}, []string{"1 A+B [a b] dead-letters"}},
		"dead letters of several": {
			scene{topology: three + deadLetters("a", "c") + deadLetters("b", "c"), consumers: abc}, []string{"1 C [c]", "2 A [a]", "2 B [b]"},
		},
		"dead letters that cannot move": {
			scene{topology: three + deadLetters("a", "c") + deadLetters("b", "c") + `queue c {"x-queue-type":"stream"}`, consumers: abc},
			[]string{"blocked A [a]", "blocked B [b]", "blocked C [c] cutover:queue-kind"},
		},
		"each reads the other's dead letters": {
			scene{
				topology:  three + "x d -> d; x e -> e; x f -> f;" + deadLetters("a", "e") + deadLetters("c", "e") + deadLetters("b", "f") + deadLetters("d", "f"),
				consumers: map[string]string{"a": "A", "f": "A", "b": "B", "e": "B", "c": "C", "d": "D"},
			},
			[]string{"1 A+B [a b e f] dead-letters", "2 C [c]", "2 D [d]"},
		},

		"replies off": {scene{topology: two, consumers: ab, clients: calls(traffic.DirectReplyTo)}, []string{"1 A+B [a b] replies-off"}},
		"replies on":  {scene{topology: two, config: "replies = true", consumers: ab, clients: calls(traffic.DirectReplyTo)}, []string{"1 A [a]", "1 B [b]"}},
		"in the body": {scene{topology: two, config: "replies = true", consumers: ab, clients: calls(traffic.InBody)}, []string{"1 A+B [a b] reply-in-body"}},
		"a named reply queue": {
			scene{topology: two, consumers: ab, clients: calls(traffic.NamedQueue)}, []string{"1 A [a] producers:needs-return", "1 B [b]"},
		},

		"consumers before producers": {
			scene{topology: three, consumers: abc, clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "x", "b"), publishes("B", "x", "c")}}},
			[]string{"1 C [c]", "2 B [b] producers:needs-return", "3 A [a] producers:needs-return"},
		},
		"a saga has no first": {
			scene{
				topology: two, config: `exchange "x" { return = true }`, consumers: ab,
				clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "x", "b"), publishes("B", "x", "a")}},
			},
			[]string{"1 A [a]", "1 B [b]"},
		},
		"sent by name": {
			scene{topology: two, consumers: ab, clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "", "b")}}},
			[]string{"1 B [b] finish:past-the-tap", "2 A [a] producers:needs-return"},
		},

		"a plugin exchange": {scene{topology: "x-consistent-hash h; h 1 -> a"}, []string{"1 a [a] finish:verdict finish:plugin-exchange"}},
		"a consumer's selector": {
			scene{topology: `headers h; h - -> a {"k":"v"}`, config: `queue "a" { selector_by = "consumer" }`}, []string{"1 a [a] rollback:queue-kind switch-off:selector-pile-up"},
		},
		"competing bridges": {
			scene{topology: "topic x; x a -> a", config: "source { competing_consumers = true }"}, []string{"blocked a [a] cutover:competing-bridges"},
		},
		"a queue that the plan lacks": {
			scene{topology: "topic x; x a -> a", consumers: map[string]string{"a": "A", "new": "A"}}, []string{"blocked A [a] cutover:unplanned-queue"},
		},
		"a framework": {
			scene{topology: "direct celery; celery celery -> celery"},
			[]string{"blocked celery [celery] cutover:no-transport cutover:replies-off finish:past-the-tap"},
		},
		"a framework's producer": {
			scene{topology: "direct celery; celery celery -> celery", clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "celery", "celery")}}},
			[]string{"1 A [] producers:no-transport producers:needs-return", "blocked celery [celery] cutover:no-transport finish:past-the-tap"},
		},
		"a framework that was seen to": {
			scene{topology: "direct celery; celery celery -> celery", config: `waive "framework-celery" { reason = "ported" }`},
			[]string{"blocked celery [celery] cutover:replies-off finish:past-the-tap"},
		},
		"and whose replies are carried": {
			scene{topology: "direct celery; celery celery -> celery", config: "replies = true\n" + `waive "framework-celery" { reason = "ported" }`},
			[]string{"1 celery [celery] finish:past-the-tap"},
		},
		"a waiver of something else": {
			scene{topology: "direct celery; celery celery -> celery; queue celery {\"x-expires\":60000}", config: "replies = true\n" + `waive "queue-lifetime" { reason = "known" }`},
			[]string{"blocked celery [celery] cutover:no-transport finish:past-the-tap"},
		},

		"a skipped queue's consumer": {scene{topology: two, config: skipA, consumers: ab}, []string{"1 B [b]", "blocked A [] cutover:no-twin"}},
		"for whom a temporary queue will do": {
			scene{topology: two, config: skipA + `waive "skipped" { reason = "a cache" }`, consumers: ab}, []string{"1 A []", "1 B [b]"},
		},
		"a skipped queue's caller": {
			scene{topology: two, config: skipA, consumers: ab, clients: calls(traffic.InBody)}, []string{"blocked A+B [b] reply-in-body cutover:no-twin"},
		},
		"whose server is not known": {
			scene{topology: two, config: skipA, consumers: map[string]string{"b": "B"}, clients: calls(traffic.InBody)}, []string{"1 B [b] producers:reply-in-body"},
		},

		"publishing to a delay queue": {
			scene{
				topology: two + `queue a {"x-message-ttl":5000,"x-dead-letter-exchange":"x","x-dead-letter-routing-key":"b"}`,
				config:   `queue "a" { delays = "yes" }`, consumers: map[string]string{"b": "B"}, clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "x", "a")}},
			},
			[]string{"1 A [] producers:delays producers:needs-return", "1 B [b] switch-off:delays"},
		},
		"publishing to a plugin exchange": {
			scene{topology: "x-consistent-hash h", clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "h")}}},
			[]string{"1 A [] producers:plugin-exchange"},
		},
		"a key that the broker no longer binds": {
			scene{topology: "topic x; x #.a.#.b.# -> a", version: "4.3.6"}, []string{"1 a [a] rollback:unbindable-key finish:unbindable-key switch-off:hash-before-literal"},
		},

		"by the journal, not the config": {scene{topology: two, stages: map[string]services.Stage{"b": drained}}, []string{"done b [b]", "1 a [a]"}},
		"the drain, to a user who cannot identify it": {
			scene{
				topology: two, stages: map[string]services.Stage{"a": drained, "b": drained},
				usage: map[string]services.Usage{"a": {Load: services.Load{Consumers: new(1)}}, "b": {Load: services.Load{Consumers: new(2)}}},
			},
			[]string{"done a [a]", "blocked b [b] cutover:left-behind"},
		},
		"halfway, and left behind": {
			scene{topology: two, consumers: ab, stages: map[string]services.Stage{"a": {Name: "emptying", Mode: mapper.Drain, Halfway: true}, "b": drained}},
			[]string{"blocked A [a] cutover:halfway", "blocked B [b] cutover:left-behind"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := c.analyse(t)
			if got := describe(e); !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
			first, _ := json.Marshal(e)
			if again, _ := json.Marshal(c.analyse(t)); string(first) != string(again) {
				t.Errorf("a second run differs:\n%s\n%s", first, again)
			}
		})
	}
}

func TestAQueueIsIdleOnlyIfItWasSeenToBe(t *testing.T) {
	unused := services.Usage{Load: services.Load{Consumers: new(0), Backlog: new(0)}, Untouched: true}
	but := func(edit func(*services.Usage)) services.Usage {
		u := unused
		edit(&u)
		return u
	}
	s := scene{
		config:  `service "A" { queues = ["owned"] }`,
		stages:  map[string]services.Stage{"moved": {Name: "moved", Mode: mapper.Moved}},
		clients: &traffic.Clients{Publishes: []traffic.Publish{publishes("A", "x", "audited")}},
		usage: map[string]services.Usage{
			"idle": unused, "owned": unused, "moved": unused, "audited": unused, "unobserved": {},
			"no-consumer-count": but(func(u *services.Usage) { u.Consumers = nil }),
			"no-depth":          but(func(u *services.Usage) { u.Backlog = nil }),
			"unidentified":      but(func(u *services.Usage) { u.Consumers = new(1) }),
			"backlog":           but(func(u *services.Usage) { u.Backlog = new(1) }),
			"polled":            but(func(u *services.Usage) { u.Untouched = false }),
		},
	}
	for queue := range s.usage {
		s.topology += "queue " + queue + ";"
	}
	for _, q := range s.analyse(t).Queues {
		if (q.Role == services.Idle) != (q.Name == "idle") {
			t.Errorf("queue %s has the role %s", q.Name, q.Role)
		}
	}
}

func TestAQueueThatWaitsForFailuresIsNotIdle(t *testing.T) {
	s := scene{
		topology: `topic x {"alternate-exchange":"ae"}; fanout ae; fanout dlx; fanout last; fanout old
			queue work {"x-dead-letter-exchange":"dlx"}; queue dead1 {"x-dead-letter-exchange":"last"}; queue idle {"x-dead-letter-exchange":"old"}
			x a -> work; ae - -> unrouted; dlx - -> dead1; dlx - -> dead2; last - -> deader; x b -> idle; old - -> idle.dead`,
		consumers: map[string]string{"work": "A"}, usage: map[string]services.Usage{},
	}
	for _, queue := range []string{"unrouted", "dead1", "dead2", "deader", "idle", "idle.dead"} {
		s.usage[queue] = services.Usage{Load: services.Load{Consumers: new(0), Backlog: new(0)}, Untouched: true}
	}
	for _, q := range s.analyse(t).Queues {
		if (q.Role == services.Idle) != strings.HasPrefix(q.Name, "idle") {
			t.Errorf("queue %s has the role %s", q.Name, q.Role)
		}
	}
}

func TestRepliesWhoseRequestsWereNotSeenAreMarked(t *testing.T) {
	s := scene{topology: "topic x; x a -> a", clients: &traffic.Clients{Answers: []traffic.Answer{{Server: client("A"), Style: traffic.DirectReplyTo, Replies: 1}}}}
	if got := strings.Join(s.analyse(t).Unobserved, "\n"); !strings.Contains(got, `Calls in vhost "/": "A" sent 1 message by name to`) {
		t.Errorf("got %q", got)
	}
}

func TestWhatASharedUserPublishesMayBeAnyOfItsServices(t *testing.T) {
	s := scene{topology: "topic x; x a -> a", config: `service "A" { queues = ["a"] }`, consumers: map[string]string{"a": "-"}, clients: new(traffic.Clients)}
	if !s.analyse(t).Service("A").Audited {
		t.Error("nothing was published, so the audit has shown all")
	}
	s.clients.Publishes = []traffic.Publish{publishes("", "x", "a")}
	if s.analyse(t).Service("A").Audited {
		t.Error("A is said to publish nothing, though its user did")
	}
}

func TestAnUnknownNameGetsASuggestion(t *testing.T) {
	e := scene{topology: "queue invoices; queue parcels", consumers: map[string]string{"invoices": "billing-0", "parcels": "shipping-0"}}.analyse(t)
	for name, want := range map[string]string{"Shopping": `"shipping"`, "invoices": `"billing", which consumes it`, "billing-0": `"billing"`} {
		if _, err := e.Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
