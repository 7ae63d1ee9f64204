//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/check/doctor"
	"github.com/topicbridge/topicbridge/internal/checkup"
)

// grants are a user's patterns, each a list of names.
type grants struct{ configure, write, read string }

// leastGrants are enough for declareEveryMode, but for the optional checks.
var leastGrants = grants{
	configure: `topicbridge\..*`,
	write:     `topicbridge\..*|amq\.default|leaving|orders`,
	read:      `topicbridge\..*|orders|news|draining|leaving`,
}

func (g grants) String() string {
	return fmt.Sprintf(`{"configure":%q,"write":%q,"read":%q}`, "^("+g.configure+")$", "^("+g.write+")$", "^("+g.read+")$")
}

func (w *world) limitTopics(exchange, write, read string) {
	w.api(http.MethodPut, "topic-permissions", "/"+w.sourceUser(), fmt.Sprintf(`{"exchange":%q,"write":%q,"read":%q}`, exchange, write, read))
}

func TestDoctorNamesThePermissionThatEachModeLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	w.withoutSEMP()
	without := func(patterns, name string) string { return strings.Replace(patterns, name, "nothing", 1) }
	least := leastGrants

	for name, c := range map[string]struct {
		grants                grants
		topicWrite, topicRead string
		fails                 []string
		mentions              []string
	}{
		"the least":           {grants: least},
		"topics that suffice": {grants: least, topicWrite: `^(order|refund)\.`, topicRead: `^(order|refund)\.`},
		"configure": {
			grants: grants{"nothing", least.write, least.read}, fails: []string{"rabbitmq.own-queues", "rabbitmq.journal"},
			mentions: []string{`configure on queue "topicbridge.tap"`, `'^(topicbridge\..*)$' to configure`},
		},
		"configure on the journal": {
			grants: grants{`topicbridge\.(tap|parked|lease.*|cutover|overflow.*)`, least.write, least.read}, fails: []string{"rabbitmq.journal"},
			mentions: []string{`configure on exchange "topicbridge.journal.`},
		},
		"the default exchange": {
			grants: grants{least.configure, without(least.write, `amq\.default`), least.read}, fails: []string{"rabbitmq.own-queues"},
			mentions: []string{`'^(amq\.default)$' to write`},
		},
		"a tapped exchange": {
			grants: grants{least.configure, least.write, without(least.read, "news")}, fails: []string{"rabbitmq.mirror"},
			mentions: []string{`read on exchange "news"`},
		},
		"a tapped topic": {
			grants: least, topicWrite: ".*", topicRead: `^refund\.`, fails: []string{"rabbitmq.mirror"},
			mentions: []string{`read on topic "order.*" of exchange "orders"`, "set_topic_permissions"},
		},
		"a queue to drain": {
			grants: grants{least.configure, least.write, without(least.read, "draining")}, fails: []string{"rabbitmq.drain"},
			mentions: []string{`read on queue "draining"`},
		},
		"a queue to unbind": {
			grants: grants{least.configure, without(least.write, "leaving"), least.read}, fails: []string{"rabbitmq.moved"},
			mentions: []string{`write on queue "leaving"`},
		},
		"a topic to unbind": {
			grants: least, topicWrite: ".*", topicRead: `^order\.`, fails: []string{"rabbitmq.moved", "rabbitmq.mirror"},
			mentions: []string{`read on topic "refund.#"`},
		},
		"an exchange to return to": {
			grants: grants{least.configure, without(least.write, "orders"), least.read}, fails: []string{"rabbitmq.return"},
			mentions: []string{`write on exchange "orders"`},
		},
		"a topic to return to": {
			grants: least, topicWrite: `^order\.`, topicRead: ".*", fails: []string{"rabbitmq.return"},
			mentions: []string{`write on topic "refund.x"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := w.forTest(t)
			w.actAs("management", c.grants.String())
			if c.topicRead != "" {
				w.limitTopics("orders", c.topicWrite, c.topicRead)
			}
			d := w.doctor(2)
			d.failsOnly(doctor.RabbitMQ, c.fails...)
			if len(c.fails) > 0 {
				d.has(c.fails[0], checkup.Fail, c.mentions...)
				return
			}
			d.passes("rabbitmq.policies", "rabbitmq.own-queues", "rabbitmq.journal", "rabbitmq.mirror", "rabbitmq.drain", "rabbitmq.moved", "rabbitmq.return")
			d.has("rabbitmq.events", checkup.Fail, `vhost "/"`)
			d.has("rabbitmq.way-back", checkup.Fail, `'^(draining|leaving)$' to configure`)
			if c.topicWrite != "" {
				d.has("rabbitmq.return-any-key", checkup.Fail, "write on topic")
			}
		})
	}

	t.Run("an impersonator's message would be routed", func(t *testing.T) {
		w := w.forTest(t)
		w.actAs("management,impersonator", least.String())
		w.rules = strings.Replace(w.rules, `queue "leaving" { mode = "moved" }`, "", 1)
		w.doctor(2).has("rabbitmq.return", checkup.NotChecked, "impersonator")
	})
	t.Run("the fix for the event exchange works", func(t *testing.T) {
		w := w.forTest(t)
		w.actAs("management", least.String())
		_, command, _ := strings.Cut(w.doctor(2).has("rabbitmq.events", checkup.Fail).Fix, "set_permissions")
		words := strings.Fields(strings.ReplaceAll(command, "'", ""))
		if len(words) != 6 {
			t.Fatalf("the command is %q", command)
		}
		_, err := rabbit.API(t.Context(), http.MethodPut, "/api/permissions/%2F/"+words[2], fmt.Appendf(nil, `{"configure":%q,"write":%q,"read":%q}`, words[3], words[4], words[5]))
		check(t, err)
		w.doctor(2).passes("rabbitmq.events")
	})
	t.Run("no management tag", func(t *testing.T) {
		w := w.forTest(t)
		w.actAs("", least.String())
		d := w.doctor(2)
		d.has("rabbitmq.management", checkup.Fail, "set_user_tags")
		d.passes("rabbitmq.own-queues")
	})
	t.Run("no entry for the vhost", func(t *testing.T) {
		w := w.forTest(t)
		w.useExport()
		w.actAs("", "")
		w.managementURL = ""
		d := w.doctor(2)
		d.has("rabbitmq.login", checkup.Pass)
		d.has("rabbitmq.vhost", checkup.Fail, "set_permissions")
		d.has("rabbitmq.mirror", checkup.NotChecked)
	})
	t.Cleanup(func() {
		for _, queue := range w.queues {
			if depth := w.depth(queue); depth != 0 {
				t.Errorf("queue %s holds %d messages", queue, depth)
			}
		}
	})
}

func TestDoctorNeedsTheWayBackForAQueueThatIsGone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "leaving", nil)
	w.with(`queue "leaving" { mode = "moved" }`).bridge().stop()
	_, err := w.channel.QueueDelete("leaving", false, false, false)
	check(t, err)

	w.withoutSEMP()
	w.actAs("management", grants{leastGrants.configure, ".*", ".*"}.String())
	w.doctor(2).failsOnly(doctor.RabbitMQ, "rabbitmq.way-back")
}

func TestDoctorFindsThePoliciesThatRunRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	w.withoutSEMP()
	fromFile := *w
	path := fromFile.useExport()
	w.actAs("management", leastGrants.String())

	w.api(http.MethodPut, "operator-policies", "/cap", `{"pattern":".*","apply-to":"queues","definition":{"max-length":1000}}`)
	w.doctor(2).has("rabbitmq.policies", checkup.Fail, `operator policy "cap"`, "accept_limits", "curl")
	w.source = "accept_limits = true"
	w.doctor(2).has("rabbitmq.policies", checkup.Pass, "refuse your publishers")

	// The file is from before the policy.
	w.policy("expiry", ".*", 0, `{"message-ttl":1000}`)
	fromFile.doctor(2).has("rabbitmq.policies", checkup.Fail, `policy "expiry"`)
	fromFile.managementURL = ""
	fromFile.doctor(2).has("rabbitmq.policies", checkup.NotChecked, "definitions file")

	other := "3.12.0"
	if strings.HasPrefix(rabbit.Version, "3.") {
		other = "4.1.0"
	}
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(w.export(), rabbit.Version, other)), 0o600))
	fromFile.doctor(2).has("rabbitmq.version", checkup.Fail, other, "Export")
}

func TestDoctorIsNotReadyForAnEstateThatTheBridgeCannotServe(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withoutSEMP() // which spares the target's trials
	w.bindEach("federated", "waived", "consumed")
	w.policy("federate", "^(federated|waived)$", 0, `{"federation-upstream-set":"all"}`)
	w.useExport()
	w.bindEach("late")
	w.rules = inMode("consumed", "drain") + "waive \"federated-queue\" {\nobject = \"waived\"\nreason = \"its upstream is gone\"\n}\n"
	w.publish(text("", "consumed", ""))
	w.hold("consumed")
	w.api(http.MethodPut, "vhost-limits", "/max-queues", `{"value":9}`)

	d := w.doctor(2)
	if c := d.has("rabbitmq.routing", checkup.Fail, `queue "federated"`, `mode = "drain"`); strings.Contains(c.Observed, `"waived"`) {
		t.Errorf("a waived finding counts: %s", c.Observed)
	}
	d.has("rabbitmq.plan", checkup.Fail, "still have consumers", `"consumed"`)
	d.has("rabbitmq.drift", checkup.Fail, `queue "late" is on RabbitMQ`)
	d.has("rabbitmq.queue-limit", checkup.Fail, "4 of its 9 queues", "at least 10")

	w.api(http.MethodPut, "vhost-limits", "/max-queues", `{"value":10}`)
	w.rules = inMode("federated", "drain") + inMode("waived", "skip") + inMode("late", "skip")
	w.doctor(2).passes("rabbitmq.routing", "rabbitmq.plan", "rabbitmq.drift", "rabbitmq.queue-limit")
}
