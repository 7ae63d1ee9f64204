package sandbox_test

import (
	"net"
	"strconv"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

func TestEveryWayToLogIn(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	for _, sasl := range []amqp.SASLType{nil, amqp.SASLTypeAnonymous(), amqp.SASLTypePlain("a", "b")} {
		r.connect(r.box.AMQPAddr(), sasl)
		r.publish("q", "hello")
	}
	r.equal("depth", r.depth("q"), 3)
}

func TestAddedVPNsAreSeparate(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil)
	addr, err := r.box.AddVPN("other")
	r.must(err)
	for name, want := range map[string]string{"other": addr, "default": r.box.AMQPAddr()} {
		again, err := r.box.AddVPN(name)
		r.must(err)
		r.equal("address of "+name, again, want)
	}
	_, err = r.box.AddVPN("a*b")
	r.fails(err, "invalid name")

	conn := r.connect(addr, nil)
	r.refused(r.try("q", "lost"), "Queue Not Found")
	r.ok("DELETE", "config/msgVpns/other", nil)
	<-conn.Done()
	r.fails(conn.Err(), "Message VPN Unavailable")
}

func TestVPNFromSEMPNeedsEverySwitch(t *testing.T) {
	r := start(t, sandbox.Options{})
	const path = "config/msgVpns/new"
	r.ok("POST", "config/msgVpns", attrs{"msgVpnName": "new"})
	_, err := r.box.AddVPN("new")
	r.fails(err, "does not serve AMQP")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	port := free.Addr().(*net.TCPAddr).Port
	serve := attrs{"enabled": true, "serviceAmqpPlainTextEnabled": true, "serviceAmqpPlainTextListenPort": port}
	r.equal("code for a port in use", r.semp("PATCH", path, serve).Meta.Error.Code, 89)
	r.equal("enabled after the failure", r.get(path)["enabled"], false)
	r.must(free.Close())
	r.ok("PATCH", path, serve)
	addr := "127.0.0.1:" + strconv.Itoa(port)

	r.ok("PATCH", path+"/clientProfiles/default", attrs{"allowGuaranteedMsgReceiveEnabled": false})
	conn, err := r.dial(addr, amqp.SASLTypeAnonymous())
	r.must(err)
	<-conn.Done()
	r.fails(conn.Err(), "amqp:not-implemented")
	r.ok("PATCH", path+"/clientProfiles/default", attrs{"allowGuaranteedMsgSendEnabled": true, "allowGuaranteedMsgReceiveEnabled": true})

	r.connect(addr, nil)
	r.ok("POST", path+"/queues", attrs{"queueName": "q", "ingressEnabled": true})
	r.refused(r.try("q", "hello"), "Spool Over Quota")
	r.ok("PATCH", path, attrs{"maxMsgSpoolUsage": 1})
	r.publish("q", "hello")
}

func TestStartFailsCleanly(t *testing.T) {
	r := start(t, sandbox.Options{})
	for text, opts := range map[string]sandbox.Options{
		"AMQP: listen": {AMQPAddr: r.box.AMQPAddr()},
		"SEMP: listen": {SEMPAddr: r.box.SEMPAddr()},
		"missing port": {AMQPAddr: "127.0.0.1"},
		"negative":     {MaxBytes: -1},
	} {
		_, err := sandbox.Start(opts)
		r.fails(err, text)
	}
}

func TestCloseEndsClients(t *testing.T) {
	r := start(t, sandbox.Options{})
	receiver := r.receiver("topic://a", nil)
	r.must(r.box.Close())
	_, err := receiver.Receive(r.ctx, nil)
	if err == nil || r.ctx.Err() != nil {
		t.Fatalf("Receive returned %v, want a connection error", err)
	}
	_, err = r.box.AddVPN("late")
	r.fails(err, "closed")
}

func TestKnownUsernamesAreEnforced(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil, ">")
	r.ok("POST", vpnPath+"/aclProfiles", attrs{"aclProfileName": "tight"})
	r.ok("POST", vpnPath+"/clientUsernames", attrs{"clientUsername": "app", "aclProfileName": "tight", "enabled": true})
	login := amqp.SASLTypePlain("app", "whatever")
	_, err := r.dial(r.box.AMQPAddr(), login)
	r.fails(err, "auth failed")

	r.ok("PATCH", vpnPath+"/aclProfiles/tight", attrs{"clientConnectDefaultAction": "allow"})
	const exceptions = vpnPath + "/aclProfiles/tight/publishTopicExceptions"
	r.ok("POST", exceptions, attrs{"publishTopicExceptionSyntax": "smf", "publishTopicException": "a,b/>"})
	r.ok("POST", exceptions, attrs{"publishTopicExceptionSyntax": "mqtt", "publishTopicException": "m/+/#"})
	r.connect(r.box.AMQPAddr(), login)
	r.publish("topic://a,b/c", "allowed")
	r.publish("topic://m/x", "allowed")
	r.refused(r.try("topic://m", "x"), "403 Publish ACL Denied")
	r.refused(r.try("queue://q", "x"), "403 Publish ACL Denied")
	r.bindFails("topic://a", nil, "Subscription ACL Denied")
	r.ok("DELETE", exceptions+"/smf,a%2Cb%2F%3E", nil)
	r.refused(r.try("topic://a,b/c", "x"), "403 Publish ACL Denied")
	r.equal("code for deleting a profile in use", r.semp("DELETE", vpnPath+"/aclProfiles/tight", nil).Meta.Error.Code, 89)

	r.ok("PATCH", vpnPath+"/clientUsernames/app", attrs{"enabled": false})
	r.connect(r.box.AMQPAddr(), login) // any credentials are taken
}
