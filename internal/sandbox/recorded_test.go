package sandbox_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// These tests hold the sandbox to what others have recorded of real brokers.

func (r *rig) code(method, path string, body any) int {
	r.Helper()
	return r.semp(method, path, body).Meta.Error.Code
}

func TestDeliveriesHaveBareAddressesWithTheirKindsInAnnotations(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil, "a/>")
	receiver := r.receiver("queue://q", nil)
	for _, c := range []struct{ to, replyTo, want string }{
		{"queue://q", "topic://r/s", "q 0, r/s 1"},
		{"topic://a/b", "queue://r", "a/b 1, r 0"},
		{"q", "#P2P/QTMP/7", "q 0, #P2P/QTMP/7 2"},
	} {
		sent := message(c.to, "m")
		sent.Properties.ReplyTo, sent.Properties.CorrelationID = &c.replyTo, "kept"
		sent.Annotations = amqp.Annotations{"x-other": "kept"}
		r.must(r.send(r.relay, sent))
		got := r.expect(receiver, "m")[0]
		r.equal("addresses", fmt.Sprintf("%s %d, %s %d", *got.Properties.To, got.Annotations["x-opt-jms-dest"],
			*got.Properties.ReplyTo, got.Annotations["x-opt-jms-reply-to"]), c.want)
		r.equal("the rest", []any{got.Properties.CorrelationID, got.Annotations["x-other"]}, []any{"kept", "kept"})
	}
}

func TestADefaultBrokersLimitsHoldOverAllVPNs(t *testing.T) {
	r := start(t, sandbox.Options{})
	vpn := r.get(monitorPath)
	r.equal("limits", []any{vpn["maxEffectiveEndpointCount"], vpn["maxEffectiveSubscriptionCount"], vpn["maxMsgSpoolUsage"]}, []int{100, 50_000, 1500})
	r.equal("the broker's spool", r.get("monitor")["guaranteedMsgingMaxMsgSpoolUsage"], 1500)

	r = start(t, sandbox.Options{MaxEndpoints: 2, MaxSubscriptions: 1})
	const other = "config/msgVpns/other"
	r.ok("POST", "config/msgVpns", attrs{"msgVpnName": "other"})
	r.queue("a", nil, "x")
	r.ok("POST", other+"/queues", attrs{"queueName": "b"})
	r.equal("a third endpoint", r.code("POST", other+"/queues", attrs{"queueName": "c"}), 135)
	r.equal("a second subscription", r.code("POST", other+"/queues/b/subscriptions", attrs{"subscriptionTopic": "y"}), 135)
	r.bindFails("topic://t", nil, "resource-limit-exceeded")
	r.ok("DELETE", vpnPath+"/queues/a", nil)
	r.ok("POST", other+"/queues/b/subscriptions", attrs{"subscriptionTopic": "y"})
}

func TestManagersAreHeldToTheirAccess(t *testing.T) {
	requests := []struct {
		method, path string
		body         attrs
	}{
		{"GET", "config/about/user", nil},
		{"GET", monitorPath + "/queues", nil},
		{"POST", vpnPath + "/aclProfiles", attrs{"aclProfileName": "p"}},
		{"GET", "monitor", nil},
		{"POST", vpnPath + "/clientProfiles", attrs{"clientProfileName": "p"}},
		{"POST", "config/msgVpns", attrs{"msgVpnName": "v"}},
	}
	for want, manager := range map[string]sandbox.Manager{
		"[0 72 72 72 72 72] none []":                  {VPNs: map[string]sandbox.Access{"other": sandbox.ReadWrite}},
		"[0 0 72 72 72 72] none [read-only]":          {VPNs: map[string]sandbox.Access{"default": sandbox.ReadOnly}},
		"[0 0 0 72 72 72] none [read-write]":          {VPNs: map[string]sandbox.Access{"default": sandbox.ReadWrite}},
		"[0 0 72 0 72 72] read-only [read-only]":      {Global: sandbox.ReadOnly},
		"[0 0 0 0 0 72] mesh-manager [read-write]":    {Global: sandbox.MeshManager},
		"[0 0 0 0 0 0] admin [read-write read-write]": {Global: sandbox.Admin},
	} {
		manager.Password = "thing"
		r := start(t, sandbox.Options{Managers: map[string]sandbox.Manager{"any": manager}})
		var codes []int
		for _, request := range requests {
			codes = append(codes, r.code(request.method, request.path, request.body))
		}
		levels := []any{}
		for _, vpn := range parse[[]attrs](r, r.ok("GET", "config/about/user/msgVpns", nil).Data) {
			levels = append(levels, vpn["accessLevel"])
		}
		r.equal("codes and levels", fmt.Sprintf("%v %v %v", codes, r.get("config/about/user")["globalAccessLevel"], levels), want)
	}
	r := start(t, sandbox.Options{Managers: map[string]sandbox.Manager{"any": {Password: "another", Global: sandbox.Admin}}})
	r.equal("a wrong password", r.semp("GET", vpnPath, nil).Meta.ResponseCode, 401)
}

func TestLoginsAreCheckedOnRequest(t *testing.T) {
	r := start(t, sandbox.Options{CheckLogins: true})
	r.ok("PATCH", vpnPath, attrs{"authenticationBasicType": "internal"})
	r.ok("POST", vpnPath+"/clientUsernames", attrs{"clientUsername": "app", "password": "right"})
	login := func(password string) error {
		_, err := r.dial(r.box.AMQPAddr(), amqp.SASLTypePlain("app", password))
		return err
	}
	r.fails(login("right"), "auth failed")
	r.ok("PATCH", vpnPath+"/clientUsernames/app", attrs{"enabled": true})
	r.fails(login("wrong"), "auth failed")
	r.must(login("right"))
}

func TestABootingBrokerTurnsEverybodyAway(t *testing.T) {
	r := start(t, sandbox.Options{})
	release := r.box.HoldSpool()
	answer := r.semp("GET", vpnPath+"/queues", nil)
	r.equal("status and code", []int{answer.Meta.ResponseCode, answer.Meta.Error.Code}, []int{400, 412})
	if _, err := r.dial(r.box.AMQPAddr(), amqp.SASLTypeAnonymous()); err == nil {
		t.Error("a client was let in")
	}
	release()
	r.queue("q", nil)
	r.connect(r.box.AMQPAddr(), amqp.SASLTypeAnonymous())
}

func TestSpooledMsgCountIsCumulative(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", attrs{"maxMsgSize": 1000}, "a")
	r.publish("topic://a", "1", "2")
	r.publish("queue://q", "3")
	r.refused(r.try("topic://a", strings.Repeat("x", 2000)), "Too Large")
	receiver := r.receiver("queue://q", nil)
	for _, m := range r.expect(receiver, "1", "2", "3") {
		r.must(receiver.AcceptMessage(r.ctx, m))
	}
	r.awaitDepth("q", 0)
	queue := r.get(monitorPath + "/queues/q")
	r.equal("taken in, and consumers", []any{queue["spooledMsgCount"], queue["bindCount"]}, []int{3, 1})
	r.ok("PUT", "action/msgVpns/default/queues/q/clearStats", attrs{})
	r.equal("after clearStats", r.get(monitorPath + "/queues/q")["spooledMsgCount"], 0)
}

func TestAReceiversLinkIsAsWideAsItsQueue(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	large := strings.Repeat("x", 9_999_900)
	r.publish("queue://q", large, large)
	if m, err := r.receiver("queue://q", &amqp.ReceiverOptions{Credit: 1}).Receive(r.ctx, nil); err != nil || string(m.GetData()) != large {
		t.Fatalf("the largest message did not arrive: %v", err)
	}
	r.ok("PATCH", vpnPath+"/queues/q", attrs{"maxMsgSize": 1000, "accessType": "non-exclusive"})
	_, err := r.receiver("queue://q", nil).Receive(r.ctx, nil)
	if _, closed := errors.AsType[*amqp.LinkError](err); !closed {
		t.Errorf("got %v, want the link closed", err)
	}
}
