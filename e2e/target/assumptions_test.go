//go:build e2e

package target

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target/solace/assumptions"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	amqpVariable = "TOPICBRIDGE_SOLACE_AMQP_URL"
	sempVariable = "TOPICBRIDGE_SOLACE_SEMP_URL"
	vpnVariable  = "TOPICBRIDGE_SOLACE_VPN"
)

func TestAssumptions(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	for _, c := range assumptions.Try(ctx, chosenBroker(t)) {
		t.Run(c.ID, func(t *testing.T) {
			if c.Outcome == checkup.Pass {
				return
			}
			t.Errorf("%s: %s\n%s\n%s", c.Outcome, c.Claim, c.Observed, c.Fix)
			for _, reply := range c.Replies {
				t.Logf("%s: %s", reply.Request, reply.Answer)
			}
		})
	}
}

func chosenBroker(t *testing.T) assumptions.Broker {
	amqpURL, sempURL, vpn := os.Getenv(amqpVariable), os.Getenv(sempVariable), cmp.Or(os.Getenv(vpnVariable), "default")
	if amqpURL == "" && sempURL == "" {
		s, err := sandbox.Start(sandbox.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		amqpURL, sempURL, vpn = "amqp://test:test@"+s.AMQPAddr(), "http://test:test@"+s.SEMPAddr(), "default"
	}

	u, password := parseURL(t, amqpVariable, amqpURL, "amqp")
	node := amqp10.Node{Address: u.Host, Username: u.User.Username(), Password: password}
	if u.Scheme == "amqps" {
		node.TLS = &tls.Config{ServerName: u.Hostname()}
	}
	u, password = parseURL(t, sempVariable, sempURL, "http")
	return assumptions.Broker{
		AMQP: amqp10.Options{Nodes: []amqp10.Node{node}},
		SEMP: semp.Options{URL: u.Scheme + "://" + u.Host, Username: u.User.Username(), Password: password},
		VPN:  vpn,
	}
}

// parseURL does not repeat a bad URL, which may hold a password.
func parseURL(t *testing.T, variable, text, scheme string) (u *url.URL, password string) {
	u, err := url.Parse(text)
	if err != nil || strings.TrimSuffix(u.Scheme, "s") != scheme || u.Port() == "" {
		t.Fatalf("%s must be like %s://user:password@host:port", variable, scheme)
	}
	password, _ = u.User.Password()
	return u, password
}
