//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/check/live"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

// liveWorld has a topology in topotest's notation, and the embedded sandbox as its target.
func liveWorld(t *testing.T, topology, rules string) *world {
	t.Helper()
	w := &world{pollInterval: "200ms", t: t, broker: rabbit, sourceURL: rabbit.URL, managementURL: rabbit.ManagementURL, rules: rules}
	w.useDefinitions(topotest.Definitions(topology))
	return w
}

func (w *world) useDefinitions(text string) {
	w.source = fmt.Sprintf("definitions = %q", w.writeFile("definitions.json", text))
}

func (w *world) verifyLive(code int, args ...string) live.Result {
	w.t.Helper()
	p := w.cli(append([]string{"verify", "--live", "--format", "json"}, args...)...).expect(code)
	assertNoScratchVhost(w.t, p)
	return decode[live.Result](w.t, []byte(p.stdout.String()))
}

func assertNoScratchVhost(t testing.TB, p *process) {
	t.Helper()
	vhosts, err := rabbit.API(t.Context(), http.MethodGet, "/api/vhosts?columns=name", nil)
	check(t, err)
	for _, name := range regexp.MustCompile(`topicbridge-verify-\w+`).FindAllString(p.stderr.String(), -1) {
		if strings.Contains(string(vhosts), name) {
			t.Errorf("vhost %s is left behind", name)
		}
	}
}

func TestLiveCheckPassesOnTheExamples(t *testing.T) {
	t.Setenv("RABBITMQ_URL", rabbit.VhostURL("/"))
	t.Setenv("RABBITMQ_MANAGEMENT_URL", rabbit.ManagementURL)
	paths, _ := filepath.Glob("../configs/*.hcl")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		t.Log(start(t, "verify", "--live", "-c", path).expect(0, "PASS", "0 not reached", "by topic").stdout.String())
	}
}

func randomTopology(dice *rand.Rand) string {
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	kinds := []string{"topic", "direct", "fanout", "headers", pick("topic", "direct", "headers")}
	var lines []string
	for i, kind := range kinds {
		alternate := fmt.Sprintf(` {"alternate-exchange":"x%d"}`, dice.IntN(len(kinds)))
		lines = append(lines, fmt.Sprintf("%s x%d%s", kind, i, pick("", "", alternate)))
	}
	for i := range 10 {
		source, arguments := i%len(kinds), ""
		key := pick("a", "b", "*", "#") + pick("", ".a", ".b", ".*", ".#") + pick("", "", ".a", ".#")
		if kinds[source] == "headers" {
			arguments = fmt.Sprintf(` {"x-match":%q,"h":%s%s}`, pick("all", "any"), pick(`"v"`, "1", "true", "null"), pick("", `,"k-2":"w"`))
		}
		toQueue := fmt.Sprintf("-> q%d", dice.IntN(4))
		destination := pick(toQueue, toQueue, toQueue, fmt.Sprintf("=> x%d", dice.IntN(len(kinds))))
		lines = append(lines, fmt.Sprintf("x%d %s %s%s", source, key, destination, arguments))
	}
	return strings.Join(lines, "\n")
}

func TestLiveCheckPassesOnRandomTopologies(t *testing.T) {
	const topologies = 50
	export := map[string][]map[string]any{}
	for seed := range uint64(topologies) {
		definitions := topotest.Definitions(randomTopology(rand.New(rand.NewPCG(seed, 0))))
		for section, items := range decode[map[string][]map[string]any](t, []byte(definitions)) {
			for _, item := range items {
				item["vhost"] = fmt.Sprint("seed-", seed)
			}
			export[section] = append(export[section], items...)
		}
	}
	text, err := json.Marshal(export)
	check(t, err)
	w := liveWorld(t, "", "")
	w.useDefinitions(string(text))
	r := w.verifyLive(0, "--random", "20")
	if s := r.Summary; len(r.Vhosts) != topologies || s.Passed < 3*topologies || s.Unreached > 0 || s.Exercised != s.Bindings {
		t.Errorf("%d vhosts: %+v", len(r.Vhosts), s)
	}
}

func TestLiveCheckShowsWhatTheBridgeWouldHide(t *testing.T) {
	w := liveWorld(t, "topic x; x a.# -> narrow; x b.* -> wide; x c.* -> wild; x #.z -> zed", `
		queue "narrow" { subscriptions = ["x/a/>"] }
		queue "wide" { subscriptions = ["x/b/>"] }
		queue "wild" { subscriptions = ["*/c/>", "!x/c/*/>", "!amq*/>"] }`)
	queues := w.verifyLive(2, "--random", "0").Vhosts[0].Queues
	for i, want := range []struct{ kind, key string }{{"missing", `^a$`}, {"extra", `^b\.[^.]*\.[^.]*$`}} {
		q := queues[i]
		if len(q.Problems) != 1 || q.Twin != q.RabbitMQ {
			t.Fatalf("%+v", q)
		}
		if p := q.Problems[0]; string(p.Kind) != want.kind || !strings.HasPrefix(p.Detail, "published") || !regexp.MustCompile(want.key).MatchString(p.Witness.RoutingKey) {
			t.Errorf("%s: %+v, witness %s", q.Name, p, p.Witness)
		}
	}
	if wild, zed := queues[2], queues[3]; wild.Status != "passed" || zed.Status != "passed" || zed.Subscribed == 0 || zed.ByName == 0 || zed.NeedBridge == 0 {
		t.Errorf("%+v\n%+v", wild, zed)
	}
	w.rules = ""
	w.cli("verify", "--live", "--require", "exact", "--format", "junit").expect(2, `failures="1"`, "only with the bridge")
}

func TestLiveCheckCopiesRoutingAndNothingElse(t *testing.T) {
	w := liveWorld(t, "", `
		queue "short" { mode = "drain" }
		queue "rest" { mode = "moved" }`)
	w.useDefinitions(`{"exchanges":[
		{"name":"x","type":"x-delayed-message","arguments":{"x-delayed-type":"direct"}},
		{"name":"ae","type":"fanout","internal":true},{"name":"dlx","type":"topic","internal":true}],
	"queues":[{"name":"amq.gen-1"},{"name":"dead"},{"name":"rest"},
		{"name":"short","arguments":{"x-message-ttl":0,"x-dead-letter-exchange":"dlx"}}],
	"policies":[{"name":"p","pattern":".*","definition":{"max-length":1}},
		{"name":"ae","pattern":"^x$","priority":1,"definition":{"alternate-exchange":"ae"}}],
	"bindings":[{"source":"x","destination":"short","routing_key":"k"},{"source":"x","destination":"amq.gen-1","routing_key":"g"},
		{"source":"ae","destination":"rest"},{"source":"dlx","destination":"dead","routing_key":"#"}]}`)
	if s := w.verifyLive(0).Summary; s.Passed != 3 || s.Skipped != 1 || s.Exercised != 4 {
		t.Errorf("%+v", s)
	}
}

func TestLiveCheckFailsWhatItCannotSee(t *testing.T) {
	w := liveWorld(t, "topic x; x-consistent-hash h; x # => h; h 1 -> hashed; x a -> plain; amq.rabbitmq.log # -> logs", "")
	queues := w.verifyLive(2).Vhosts[0].Queues
	if queues[0].Status != "failed" || queues[1].Status != "failed" || queues[2].Status != "passed" {
		t.Errorf("%+v", queues)
	}
}

func TestLiveCheckOfGivenMessages(t *testing.T) {
	w := liveWorld(t, "topic x; x a -> q; x b -> r", "")
	unsendable := `{"exchange":"","routing_key":"q"}
		{"exchange":"nowhere"}
		{"exchange":"x","headers":{"CC":"a"}}
		{"exchange":"x","headers":{"BCC":["a"]}}
	`
	r := w.verifyLive(0, "--messages", w.writeFile("messages", unsendable+`{"exchange":"x","routing_key":"c","headers":{"CC":["a"],"t":{"n":[1.5,null]}}}`))
	if want := (live.Summary{Passed: 1, Unreached: 1, Probes: 1, Unsent: 4, Bindings: 2, Exercised: 1}); r.Summary != want {
		t.Errorf("%+v", r.Summary)
	}
	w.cli("verify", "--live", "--messages", w.writeFile("messages", unsendable)).expect(1, "cannot see BCC", "no queue was checked")
	w.rules = `queue "r" { subscriptions = ["x/b/>"] }`
	w.cli("verify", "--live", "--messages", w.writeFile("messages", `{"exchange":"x","routing_key":"a"}`)).expect(2, "the proof does")
}

func TestLiveCheckLeavesBothBrokersAsFound(t *testing.T) {
	w := newWorld(t)
	w.source = fmt.Sprintf("vhosts = [%q]", w.vhost)
	w.exchange("h", "headers", nil)
	for _, by := range []string{"bridge", "consumer", "endpoint"} {
		w.bind("h", "", by, map[string]any{"by": by})
		w.rules += fmt.Sprintf("queue %q { selector_by = %[1]q }\n", by)
	}
	w.bind("amq.topic", "#", "all", nil)
	w.bridge().stop()
	state := func() string {
		return fmt.Sprintf("%s\n%s\n%d %d", w.semp(http.MethodGet, "/monitor/msgVpns/default/queues", ""),
			w.semp(http.MethodGet, "/monitor/msgVpns/default/topicEndpoints", ""), w.depth("all"), w.depth(tapQueue))
	}
	assertAsFound := func(before string, p *process) {
		t.Helper()
		if assertNoScratchVhost(t, p); state() != before {
			t.Errorf("before: %s\nafter: %s", before, state())
		}
		if strings.Contains(p.output(), "-secret") {
			t.Error("a password is in the output")
		}
	}
	before := state()
	assertAsFound(before, w.cli("verify", "--live").expect(0, "4 queues passed", "configured target"))

	p := w.cli("verify", "--live", "--random", "60000")
	eventually(t, "probes in a scratch twin", func() bool {
		name := regexp.MustCompile(`topicbridge-verify-\w+`).FindString(p.stderr.String())
		return name != "" && strings.Contains(state(), name+`/0"`) && w.twinDepth(name+"/0") > 0
	})
	p.signal(os.Interrupt)
	assertAsFound(before, p.expect(1, "interrupted"))

	w.subscribeTwin("all", ">")
	assertAsFound(state(), w.cli("verify", "--live").expect(1, `endpoint "all" on the target would get the probes`))
}

func TestLiveCheckNeedsAnAdministrator(t *testing.T) {
	w := liveWorld(t, "topic x; x a -> q", "")
	w.managementURL = editURL(t, w.managementURL, w.createUser("live-observer", "management"))
	w.cli("verify", "--live").expect(1, "must be an administrator")
}
