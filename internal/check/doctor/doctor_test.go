package doctor

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestRedact(t *testing.T) {
	r := newRedactor([]login{{"bridge", `p@ss "w/rd"<`}, {"short", "pass"}, {"default", "default"}, {"nobody", ""}}, nil)
	for text, want := range map[string]string{
		`no to p@ss "w/rd"<.`:                       "no to ****.",
		`{"echo":"p@ss \"w/rd\"\u003c"}`:            `{"echo":"****"}`,
		`?p=p%40ss+%22w%2Frd%22%3C`:                 "?p=****",
		"c2hvcnQ6cGFzcw==":                          "****==",
		"pass, but check the password":              "****, but check the password",
		`Message VPN "default", as default:default`: `Message VPN "default", as ****`,
		`{"password_hash": "a\"b", "name": "q"}`:    `{"password_hash": "****", "name": "q"}`,
		"amqps://other:its/own@host/v":              "amqps://****@host/v",
		"open /etc/http:/u:its-own@host/api":        "open /etc/http:/****@host/api",
		"Authorization: Bearer abcdefgh.ijklmnop":   "Authorization: Bearer ****",
		"http://host:8080/SEMP and #P2P/QUE/a@b":    "http://host:8080/SEMP and #P2P/QUE/a@b",
	} {
		if got := r.redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRepliesAreCutOnlyAfterRedacting(t *testing.T) {
	const password = "a-long-password-across-the-cut"
	replies := make([]checkup.Reply, mostReplies+3)
	replies[len(replies)-1].Answer = strings.Repeat(" ", mostBytes-10) + password + strings.Repeat(" ", 100)
	c := newRedactor([]login{{"u", password}}, nil).clean(checkup.Check{Replies: replies})
	last := c.Replies[len(c.Replies)-1].Answer
	if len(c.Replies) != mostReplies || c.RepliesLeftOut != 3 || strings.Contains(last, "a-long") || !strings.HasSuffix(last, " bytes)") {
		t.Errorf("%d replies, %d left out, the last %q", len(c.Replies), c.RepliesLeftOut, strings.TrimSpace(last))
	}
}

func TestNoPartOfASecretShowsInAHugeReply(t *testing.T) {
	password := strings.Repeat("z", 127) + "!"
	if got := newRedactor([]login{{"u", password}}, nil).bounded("start " + strings.Repeat(password, 10_000)); strings.Contains(got, "z") {
		t.Errorf("got %s", got)
	}
}

func TestOnlyWhatHasPassedIsReady(t *testing.T) {
	pass := checkup.Check{Outcome: checkup.Pass, Needed: true}
	for _, c := range []struct {
		other    checkup.Check
		verdict  Verdict
		lastLine string
	}{
		{pass, Ready, "Ready: every check that this plan needs has passed."},
		{checkup.Check{Outcome: checkup.Fail}, Ready, "Ready: every check that this plan needs has passed. Of the optional ones, 1 failed and 0 could not be made."},
		{checkup.Check{Outcome: checkup.Fail, Needed: true}, NotReady, "Not ready: 1 check that this plan needs failed."},
		{checkup.Check{Outcome: checkup.NotChecked, Needed: true}, Incomplete, "Cannot tell: 1 check that this plan needs could not be made."},
		{checkup.Check{Needed: true}, Incomplete, "Cannot tell: 1 check that this plan needs could not be made."},
	} {
		r := newReport("v", []Section{{Checks: []checkup.Check{pass, c.other}}}, redactor{})
		var text strings.Builder
		if err := r.WriteText(&text, false); err != nil {
			t.Fatal(err)
		}
		if r.Verdict != c.verdict || !strings.HasSuffix(text.String(), "\n"+c.lastLine+"\n") {
			t.Errorf("%+v: %s, with\n%s", c.other, r.Verdict, &text)
		}
	}
}

// planOf has a transient queue to drain, and a mirrored one with the key.
func planOf(t *testing.T, version, key string) []*mapper.VhostPlan {
	t.Helper()
	v := amqpside.Vhost{
		Name: "/", BrokerVersion: version,
		Exchanges: []amqpside.Exchange{{Name: "x", Type: amqpside.Topic}},
		Queues:    []amqpside.Queue{{Name: "a", Type: amqpside.Classic}, {Name: "b", Type: amqpside.Classic, Durable: true}},
		Bindings:  []amqpside.Binding{{Source: "x", Destination: "b", RoutingKey: key}},
	}
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"a": {Mode: mapper.Drain}}}
	plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Vhosts
}

func TestWhatAVersionMeans(t *testing.T) {
	for _, c := range []struct {
		broker, export string
		outcome        checkup.Outcome
		notes          []string
	}{
		{"3.9.29", "3.9.29", checkup.Fail, nil},
		{"3.10.8", "3.12.1", checkup.Pass, nil},
		{"3.13.7", "3.12.1", checkup.Fail, nil},
		{"3.13.7", "", checkup.Fail, nil},
		{"4.2.5", "", checkup.Pass, nil},
		{"4.2.6", "4.0.0", checkup.Pass, []string{"newer than", "needs configure"}},
		{"4.2.7", "4.0.0", checkup.Pass, []string{"newer than"}},
		{"4.3.0+rc.1", "4.0.0", checkup.Pass, []string{"newer than", "needs configure", "transient"}},
		{"unknown", "4.0.0", checkup.NotChecked, nil},
	} {
		got := judgeVersion(c.broker, planOf(t, c.export, "k"), true)
		if got.Outcome != c.outcome || len(got.Notes) != len(c.notes) {
			t.Fatalf("%+v: got %+v", c, got)
		}
		for i, want := range c.notes {
			if !strings.Contains(got.Notes[i], want) {
				t.Errorf("%+v: note %d is %q", c, i, got.Notes[i])
			}
		}
	}
	plans := planOf(t, "", "#.a.#.b.#")
	if checkBindable("4.2.5", plans) != nil || checkBindable("4.3.5", plans) == nil {
		t.Error("three # should stop the tap from 4.3 on")
	}
}
