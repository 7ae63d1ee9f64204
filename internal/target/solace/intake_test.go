package solace_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/target/solace"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func TestTheProfileThatIsReadIsThatOfTheLogin(t *testing.T) {
	box := must(sandbox.Start(sandbox.Options{}))
	defer box.Close()
	manager := &semp.Options{URL: "http://" + box.SEMPAddr()}
	client := semp.New(*manager)
	defer client.Close()
	must(0, client.Create(t.Context(), target.ClientProfile.Path(semp.Config, "default"),
		semp.Object{"clientProfileName": "strict", "rejectMsgToSenderOnNoSubscriptionMatchEnabled": true}))
	must(0, client.Create(t.Context(), target.ClientUsername.Path(semp.Config, "default"),
		semp.Object{"clientUsername": "bridge", "clientProfileName": "strict"}))
	certificate := tls.Certificate{Leaf: &x509.Certificate{Subject: pkix.Name{CommonName: "bridge"}}}

	for _, c := range []struct {
		login   string
		node    amqp10.Node
		refuses bool
	}{
		{"a password", amqp10.Node{Username: "bridge"}, true},
		{"a certificate", amqp10.Node{TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}}, true},
		{"an unknown name", amqp10.Node{Username: "stranger"}, false},
		{"no name", amqp10.Node{}, false},
	} {
		c.node.Address = box.AMQPAddr()
		broker := solace.Opener(func(string) *config.Target {
			return &config.Target{SEMP: manager, AMQP: amqp10.Options{Nodes: []amqp10.Node{c.node}}}
		})("/")
		defer broker.Close()
		if got := must(must(broker.Admin()).RefusesUnwanted(t.Context(), "default")); got != c.refuses {
			t.Errorf("with %s, refusing is %t, want %t", c.login, got, c.refuses)
		}
	}
}
