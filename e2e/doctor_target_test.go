//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/check/doctor"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// configure makes requests in the default Message VPN, each a method, a path and a body.
func (w *world) configure(requests ...string) {
	w.t.Helper()
	for _, request := range requests {
		parts := strings.SplitN(request, " ", 3)
		w.semp(parts[0], strings.TrimSuffix("/config/msgVpns/default"+parts[1], "/"), parts[2])
	}
}

// bridgeUser gives the bridge a client username, whose ACL profile has that default for publishing and those exceptions.
func (w *world) bridgeUser(publish string, exceptions ...string) {
	w.configure(
		fmt.Sprintf(`POST /aclProfiles {"aclProfileName":"tight","clientConnectDefaultAction":"allow","publishTopicDefaultAction":%q,"subscribeTopicDefaultAction":"allow"}`, publish),
		`POST /clientUsernames {"clientUsername":"bridge","enabled":true,"aclProfileName":"tight"}`)
	w.addExceptions(exceptions...)
}

// addExceptions adds publish exceptions to the profile of bridgeUser.
func (w *world) addExceptions(exceptions ...string) {
	for _, topic := range exceptions {
		w.configure(fmt.Sprintf(`POST /aclProfiles/tight/publishTopicExceptions {"publishTopicExceptionSyntax":"smf","publishTopicException":%q}`, topic))
	}
}

func (w *world) manageAs(manager sandbox.Manager) {
	manager.Password = "semp-secret"
	w.useSandbox(sandbox.Options{Managers: map[string]sandbox.Manager{"admin": manager}})
}

func TestDoctorFindsWhatIsWrongWithTheTarget(t *testing.T) {
	t.Parallel()
	shared := newWorld(t)
	shared.declareEveryMode()
	run := func(name string, test func(w *world)) {
		t.Run(name, func(t *testing.T) {
			w := shared.forTest(t)
			w.startSandbox()
			test(w)
		})
	}
	otherVPN := func(w *world) string {
		address, err := w.sandbox.AddVPN("other")
		check(w.t, err)
		return address
	}

	run("it is down", func(w *world) {
		for _, address := range []string{w.sandbox.AMQPAddr(), w.sandbox.SEMPAddr()} {
			w.target = strings.Replace(w.target, address, closedPort(w.t), 1)
		}
		d := w.doctor(2)
		d.failsOnly(doctor.Target, "target.login", "target.semp")
		d.failsOnly(doctor.RabbitMQ)
	})
	run("both passwords are wrong", func(w *world) {
		w.useSandbox(sandbox.Options{CheckLogins: true, Managers: map[string]sandbox.Manager{"admin": {Password: "admin", Global: sandbox.Admin}}})
		w.configure(`PATCH / {"authenticationBasicType":"internal"}`, `POST /clientUsernames {"clientUsername":"bridge","enabled":true,"password":"right-secret"}`)
		d := w.doctor(2)
		d.has("target.login", checkup.Fail, "username and password")
		d.has("target.semp", checkup.Fail, "username and password")
	})
	run("the port is another VPN's", func(w *world) {
		w.target = w.sandboxTarget(otherVPN(w), "")
		w.doctor(2).has("target.port", checkup.Fail, `Message VPN "other"`)
	})
	run("a proxy maps the second URL to another VPN", func(w *world) {
		right, wrong := newProxy(w.t, w.sandbox.AMQPAddr()), newProxy(w.t, otherVPN(w))
		w.target = w.sandboxTarget(right.address+`", "amqp://bridge:target-secret@`+wrong.address, "")
		d := w.doctor(2)
		if c := d.has("target.port", checkup.Fail, wrong.address); strings.Contains(c.Observed, right.address) {
			w.t.Errorf("the right URL is blamed too: %s", c.Observed)
		}
		d.has("scratch-cleanup", checkup.NotChecked, "target.port")
		for _, vpn := range []string{"default", "other"} {
			if queues := w.semp(http.MethodGet, "/monitor/msgVpns/"+vpn+"/queues", ""); strings.Contains(string(queues), "queueName") {
				w.t.Errorf("VPN %s has %s", vpn, queues)
			}
		}
	})
	run("the VPN is missing", func(w *world) {
		w.useSandbox(sandbox.Options{})
		w.target = strings.Replace(w.target, `"default"`, `"absent"`, 1)
		d := w.doctor(2)
		d.has("target.vpn", checkup.Fail, `"absent"`)
		d.has("target.port", checkup.NotChecked)
		d.passes("target.endpoints")
	})
	run("the VPN is disabled", func(w *world) {
		w.configure(`PATCH / {"enabled":false}`)
		w.doctor(2).has("target.vpn", checkup.Fail, "disabled")
	})
	run("the client profile cannot receive", func(w *world) {
		w.configure(`PATCH /clientProfiles/default {"allowGuaranteedMsgReceiveEnabled":false}`)
		d := w.doctor(2)
		d.has("target.client-profile", checkup.Fail, "allowGuaranteedMsgReceiveEnabled")
		d.has("target.login", checkup.Fail, "guaranteed")
	})
	run("the ACL allows all but sends by name", func(w *world) {
		w.bridgeUser("disallow", ">")
		d := w.doctor(2)
		d.has("target.acl", checkup.Fail, "#P2P/QUE/billing")
		d.has("target.port", checkup.NotChecked, "ACL")
	})
	run("the ACL denies one topic", func(w *world) {
		w.bridgeUser("allow", "orders/*/secret", "#P2P/QUE/topicbridge-doctor/>")
		w.doctor(2).has("target.acl", checkup.Fail, "orders/order/*", "orders/refund/>")
	})
	run("the ACL allows just the plan", func(w *world) {
		w.bridgeUser("disallow", "orders/order/*", "orders/refund", "orders/refund/>", "news",
			"#P2P/QUE/billing", "#P2P/QUE/draining", "#P2P/QUE/leaving", "#P2P/QUE/topicbridge.return")
		d := w.doctor(2)
		d.passes("target.acl")
		d.has("target.acl-growth", checkup.Fail, "#P2P/QUE/>", "orders/>")
	})
	run("the SEMP user only reads", func(w *world) {
		w.manageAs(sandbox.Manager{Global: sandbox.ReadOnly})
		d := w.doctor(2)
		d.has("target.access", checkup.Fail, "read-only")
		d.has("target.port", checkup.NotChecked, "read-write")
		d.passes("target.acl", "target.endpoints")
	})
	run("the SEMP user is of another VPN", func(w *world) {
		w.manageAs(sandbox.Manager{VPNs: map[string]sandbox.Access{"other": sandbox.ReadWrite}})
		w.doctor(2).failsOnly(doctor.Target, "target.vpn", "target.access")
	})
	run("the SEMP user is of this VPN alone", func(w *world) {
		w.manageAs(sandbox.Manager{VPNs: map[string]sandbox.Access{"default": sandbox.ReadWrite}})
		d := w.doctor(2)
		d.failsOnly(doctor.Target)
		d.passes("target.access", "target.port")
		d.has("target.global-access", checkup.Fail, "client profile", "mesh-manager")
		d.has("target.endpoints", checkup.NotChecked, "that could be seen")
	})
	run("the plan does not fit", func(w *world) {
		w.useSandbox(sandbox.Options{MaxEndpoints: 3, MaxSubscriptions: 2})
		w.rules = strings.Replace(w.rules, `queue "*" { mirror_ttl = "1h" }`, "", 1)
		d := w.doctor(2)
		d.failsOnly(doctor.Target, "target.endpoints", "target.subscriptions", "target.mirrors")
		d.has("target.mirrors", checkup.Fail, "1500 MB", "mirror_quota_mb", "mirror_ttl")
		d.has("target.endpoints", checkup.Fail, "allows 3", "too many")
		d.has("target.subscriptions", checkup.Fail, "allows 2")
	})
	run("a queue listens to all that is sent by name", func(w *world) {
		w.configure(`POST /queues {"queueName":"audit","ingressEnabled":true}`, `POST /queues/audit/subscriptions {"subscriptionTopic":"#P2P/QUE/>"}`)
		w.doctor(2).has("target.port", checkup.NotChecked, `"audit"`)
		if depth := w.twinDepth("audit"); depth != 0 {
			w.t.Errorf("it has got %d messages", depth)
		}
	})
	run("the VPN has no spool", func(w *world) {
		w.configure(`PATCH / {"maxMsgSpoolUsage":0}`)
		d := w.doctor(2)
		d.has("target.spool", checkup.Fail, "maxMsgSpoolUsage")
		d.has("target.port", checkup.NotChecked, "target.spool")
	})
	run("the scratch queue cannot be deleted", func(w *world) {
		w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
			if r.Method == http.MethodDelete {
				rw.WriteHeader(http.StatusForbidden)
				return
			}
			sandbox.ServeHTTP(rw, r)
		})
		w.target = strings.Replace(w.target, w.sandbox.AMQPAddr(), newProxy(w.t, otherVPN(w)).address, 1)
		w.doctor(2).has("target.cleanup", checkup.Fail, `Delete the queue "topicbridge-doctor/`)
	})
}

func TestTheBridgeNeedsWhatDoctorAsksOfAnACLAndNoMore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("front", "topic", nil)
	w.exchange("back", "topic", nil)
	check(t, w.channel.ExchangeBind("back", "a.#", "front", false, nil))
	w.bind("back", "*.b", "q", nil)
	w.bridgeUser("disallow", "back/*/b", "#P2P/QUE/q")
	w.doctor(2).has("target.acl", checkup.Fail, "front/a, front/a/>")

	const refusal = "the target rejected it"
	bridge := w.bridge()
	w.publish(text("front", "a.b", "denied"))
	bridge.awaitLog(refusal, 1)
	w.assertTwinHolds("q", "denied") // by name
	bridge.stop()

	w.addExceptions("front/a", "front/a/>")
	w.doctor(2).passes("target.acl")
	bridge = w.bridge()
	w.publish(text("front", "a.b", "1"), text("back", "c.b", "2"))
	w.assertTwinHolds("q", "1", "2")
	bridge.stop()
	if strings.Contains(bridge.output(), refusal) {
		t.Error("the target has refused a message that doctor passed")
	}
}

func TestDoctorTriesOnceWhatVhostsShare(t *testing.T) {
	t.Parallel()
	worlds := []*world{newWorld(t), newWorld(t), newWorld(t)}
	w := worlds[0]
	other, err := w.sandbox.AddVPN("other")
	check(t, err)
	spare := newProxy(t, w.sandbox.AMQPAddr())
	spare.set(down)
	w.target = w.sandboxTarget(w.sandbox.AMQPAddr()+`", "amqp://bridge:target-secret@`+spare.address, "")
	w.sourceURL = rabbit.URL
	w.source = fmt.Sprintf("vhosts = [%q, %q, %q]", w.vhost, worlds[1].vhost, worlds[2].vhost)
	w.rules = `queue "*" { mirror_ttl = "1h" }` + "\n"
	for i, v := range worlds {
		v.bind("amq.topic", "k", "q", nil)
		own := fmt.Sprintf("naming { root = \"r%d\" }", i)
		if i == 2 {
			own = fmt.Sprintf("target {\nurls = [\"amqp://bridge:target-secret@%s\"]\nvpn = \"other\"\n}", other)
		}
		w.rules += fmt.Sprintf("vhost %q {\n%s\n}\n", v.vhost, own)
	}

	d := w.doctor(0)
	for id, want := range map[string]int{"rabbitmq.login": 1, "rabbitmq.mirror": 3, "target.port": 2, "target.endpoints": 1, "scratch-cleanup": 1} {
		if got := len(d.all(id)); got != want {
			t.Errorf("%s was made %d times, want %d", id, got, want)
		}
	}
	d.has("target.endpoints", checkup.Pass, "adds 2", "adds 1")
	unreachable := 0
	for _, c := range d.all("target.login") {
		if c.Outcome == checkup.Fail && strings.Contains(c.Observed, spare.address) {
			unreachable++
		}
	}
	if unreachable != 1 {
		t.Errorf("%d checks tell of the URL that is down", unreachable)
	}
}
