package starter_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/starter"
)

func address(t *testing.T, text string) config.Address {
	t.Helper()
	a, valid := config.ParseAddress(text, config.Login{})
	if !valid {
		t.Fatalf("%s is no address", text)
	}
	return a
}

// topologyOf has one queue in each vhost, except in one named "empty".
func topologyOf(vhosts ...string) *amqpside.Topology {
	topology := new(amqpside.Topology)
	for _, name := range vhosts {
		v := amqpside.Vhost{Name: name}
		if name != "empty" {
			v.Queues = []amqpside.Queue{{Name: "q", Durable: true}}
		}
		topology.Vhosts = append(topology.Vhosts, v)
	}
	return topology
}

// writeAndRead starts a config for the vhosts, and plans with it those that it names.
func writeAndRead(t *testing.T, o starter.Options, vhosts ...string) (*estate.Estate, string) {
	t.Helper()
	started, err := starter.New(topologyOf(vhosts...), o)
	if err != nil {
		t.Fatal(err)
	}
	text, err := started.HCL()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "c.hcl")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := estate.LoadConfig(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	e, err := estate.New(c, topologyOf(c.Source.Vhosts...))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return e, string(text)
}

func rehearsal(t *testing.T, target string) starter.Options {
	return starter.Options{Target: address(t, target), SEMP: address(t, "http://admin@solace:8080"), Rehearsal: true}
}

var awkwardNames = []string{"/", "default", "default?", "*", "a/b", "a b", "a", "#x", "${env(\"HOME\")}", "x\"\n}\nlisten = \":1\"", "été", strings.Repeat("long", 60)}

func TestEachVhostGetsAVPNWithAPortOfItsOwn(t *testing.T) {
	e, text := writeAndRead(t, rehearsal(t, "amqps://bridge@solace"), awkwardNames...)
	if !slices.Equal(e.Config.Source.Vhosts, awkwardNames) || e.Config.Listen != "" || len(e.UnusedBlocks) > 0 {
		t.Fatalf("the names were not kept as text:\n%s", text)
	}
	vpnAt := map[string]string{"solace:5672": "the default VPN's port without TLS"}
	for _, p := range e.Plan.Vhosts {
		node := e.Config.Target(p.Name).AMQP.Nodes[0]
		if other, taken := vpnAt[node.Address]; taken || node.TLS == nil || node.Username != "bridge" {
			t.Errorf("vhost %q goes to %+v, as does %q", p.Name, node, other)
		}
		vpnAt[node.Address] = p.VPN
	}
	if vpnAt["solace:5671"] != "default" {
		t.Errorf("the given port leads to %q", vpnAt["solace:5671"])
	}
}

func TestVhostsInOneVPNAreKeptApartByRoots(t *testing.T) {
	o := rehearsal(t, "amqp://bridge@solace")
	o.VPN = "acme"
	e, _ := writeAndRead(t, o, awkwardNames...) // the planner refuses roots that would mix
	for _, p := range e.Plan.Vhosts {
		if node := e.Config.Target(p.Name).AMQP.Nodes[0]; p.VPN != "acme" || node.Address != "solace:5672" {
			t.Errorf("vhost %q goes to VPN %q at %s", p.Name, p.VPN, node.Address)
		}
	}
}

func TestALoneVhostTakesTheVPNOfTheGivenPort(t *testing.T) {
	e, text := writeAndRead(t, rehearsal(t, "amqp://bridge@solace"), "empty", "shop")
	if p := e.Plan.Vhosts; len(p) != 1 || p[0].Name != "shop" || p[0].VPN != "default" || !strings.Contains(text, `not "empty"`) {
		t.Errorf("got\n%s", text)
	}
	if quota := e.Config.Target("shop").MirrorQuota; quota != 100 {
		t.Errorf("the mirror's quota is %d MB", quota)
	}
}

func TestPasswordsComeFromTheEnvironment(t *testing.T) {
	o := rehearsal(t, "amqp://bridge:secret-3@solace")
	o.RabbitMQ = new(address(t, "amqp://app:secret-1@rabbit/shop"))
	o.Management = new(address(t, "https://o p+s:secret-2@rabbit/${mq}"))
	t.Setenv("RABBITMQ_PASSWORD", "p%41@/")
	t.Setenv("RABBITMQ_MANAGEMENT_PASSWORD", "q@/")
	e, text := writeAndRead(t, o, "shop")
	if strings.Contains(text, "secret") {
		t.Errorf("a password was written:\n%s", text)
	}
	node, api := e.Config.Source.Nodes[0], e.Config.Source.Management
	if node.Username != "app" || node.Password != "p%41@/" || api.Username != "o p+s" || api.Password != "q@/" || api.URL != o.Management.String() {
		t.Errorf("got %+v and %+v", node, api)
	}
}

func TestUnsetNamesWhatWouldFailTheNextCommand(t *testing.T) {
	for _, c := range []struct {
		url   string
		value *string
		unset bool
	}{
		{"amqp://app:right@rabbit", nil, true},
		{"amqp://app:right@rabbit", new("wrong"), true},
		{"amqp://app:right@rabbit", new("right"), false},
		{"amqp://guest:guest@rabbit", nil, false},
		{"amqp://guest:guest@rabbit", new("wrong"), true},
	} {
		started := starter.Config{Options: rehearsal(t, "amqp://solace")}
		started.RabbitMQ = new(address(t, c.url))
		unset := started.Unset(func(variable string) (string, bool) {
			if variable != starter.RabbitMQPassword || c.value == nil {
				return "", false
			}
			return *c.value, true
		})
		if len(unset) > 0 != c.unset {
			t.Errorf("%+v: got %v", c, unset)
		}
	}
}

func TestTheVhostsAreThoseThatWereReadAndNotTheURLs(t *testing.T) {
	o := rehearsal(t, "amqp://bridge@solace")
	o.RabbitMQ = new(address(t, "amqp://guest:guest@rabbit/shop"))
	if e, text := writeAndRead(t, o, "crm"); !slices.Equal(e.Config.Source.Vhosts, []string{"crm"}) {
		t.Errorf("got\n%s", text)
	}
}

func TestOnlyPortsThatCanBeOpenedAreGivenOut(t *testing.T) {
	e, _ := writeAndRead(t, rehearsal(t, "amqp://bridge@solace:8079"), "a", "b")
	if address := e.Config.Target("a").AMQP.Nodes[0].Address; address != "solace:8081" {
		t.Errorf("with SEMP at 8080, the first VPN is at %s", address)
	}
	if _, err := starter.New(topologyOf("a", "b"), rehearsal(t, "amqp://bridge@solace:65534")); err == nil || !strings.Contains(err.Error(), "too few ports") {
		t.Errorf("got %v", err)
	}
}
