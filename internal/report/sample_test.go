package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// hostileNames would each be obeyed by some format, were they not escaped.
var hostileNames = []string{
	"<script>alert(1)</script>", "</script><img src=x>", "<!--", "${x}", "$${x}", "%{x}", "a|b", `a\|b`, "`a``", "[a](b)", "&lt;",
	"a\n# b", `a"b`, "\x1b[31mred", "\u202eevil", "__proto__", "@team", "9 lives",
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func addResource(parent *target.Resource, kind *target.Kind, attributes semp.Object, id ...string) *target.Resource {
	r := &target.Resource{Kind: kind, Parent: parent, ID: id, Attributes: attributes}
	if parent != nil {
		parent.Children = append(parent.Children, r)
	}
	return r
}

func reportOf(v Vhost, found ...findings.Finding) *Report {
	r := &Report{Vhosts: []Vhost{v}, Findings: found, Assumptions: []string{"messages have no CC or BCC header"}}
	for i := range v.Queues {
		r.Summary.count(&v.Queues[i])
	}
	return r
}

// sample has one of everything that the formats show.
func sample() *Report {
	return reportOf(Vhost{
		Name: "/", VPN: "shop", resources: sampleResources(),
		Exchanges: []Exchange{
			{Name: "orders", Type: "topic", Topic: "orders", Keyed: true, Alternate: "unrouted"},
			{Name: "regions", Type: "headers", Internal: true, Bindings: []Binding{{Source: "orders", RoutingKey: "#"}}},
			{Name: "shards", Type: "x-consistent-hash"},
			{Name: "unrouted", Type: "fanout", Topic: "unrouted"},
		},
		Queues: []Queue{
			{
				Name: "billing", Endpoint: "billing", Topic: "#P2P/QUE/billing", Mode: mapper.Mirror, Verdict: prover.Exact,
				Bindings: []Binding{{Source: "orders", RoutingKey: "*.paid"}}, Subscriptions: []string{"orders/*/paid"},
				Settings: []Setting{
					{"x-message-ttl", "60000", "argument", "maxTtl=60", false},
					{"delivery-limit", "5", "policy limits", "maxRedeliveryCount=5", true},
					{"x-expires", "1000", "argument", "", false},
				},
			},
			{
				Name: "late?", Endpoint: "late_", Topic: "#P2P/QUE/late_", Mode: mapper.Mirror, Verdict: prover.Bridged,
				Bindings: []Binding{{Source: "orders", RoutingKey: "#.late"}}, Subscriptions: []string{"orders/late", "orders/*/late"},
				Advice: []string{"Set max_key_words."},
				Witness: &Witness{
					Probe: probe.Probe{Exchange: "orders", RoutingKey: "a.a.late"}, Difference: prover.Missing,
					RabbitMQ: `orders -["#.late"]-> late?`, Target: "topic orders/a/a/late: no subscription matches",
				},
			},
			{
				Name: "europe", Endpoint: "europe", Mode: mapper.Moved, Verdict: prover.Exact,
				Bindings:      []Binding{{Source: "regions", Arguments: amqpside.Table{"region": "eu"}}},
				Subscriptions: []string{"orders/>"}, Selector: "region = 'eu'", SelectorBy: mapper.ByEndpoint,
			},
			{
				Name: "shard", Endpoint: "shard", Topic: "#P2P/QUE/shard", Mode: mapper.Mirror, Verdict: prover.Unknown,
				Bindings: []Binding{{Source: "shards", RoutingKey: "1"}}, Reason: "a plugin routes to it",
			},
			{Name: "jobs", Endpoint: "jobs", Topic: "#P2P/QUE/jobs", Mode: mapper.Mirror, Verdict: prover.Exact},
			{Name: "amq.gen-1", Mode: mapper.Skip},
		},
		Users: []User{{Name: "till", Username: "till", Profile: "till", Publish: []string{"orders", "orders/>"}}},
	}, sampleFindings()...)
}

func sampleFindings() (found []findings.Finding) {
	add := func(severity findings.Severity, code, queue, message, fix, waived string) {
		found = append(found, findings.Finding{
			Code: code, Severity: severity, Vhost: "/", Kind: "queue", Object: queue,
			Message: message, Consequence: "What " + code + " leads to.", Fix: fix, Waived: waived,
		})
	}
	add(findings.Error, "plugin-exchange", "shard", `queue "shard" is fed by a plugin`, "Drain it.", "")
	add(findings.Warning, "renamed", "a?", `queue "a?" is renamed`, "Choose another name.", "")
	add(findings.Warning, "renamed", "b?", `queue "b?" is renamed`, "Tell its consumers.", "")
	add(findings.Warning, "renamed", "c?", `queue "c?" is renamed`, "Tell its consumers.", "its consumers know")
	add(findings.Warning, "renamed", "late?", `queue "late?" is renamed`, "Tell its consumers.", "")
	for i := range 8 {
		add(findings.Info, "redundant", "billing", fmt.Sprintf("binding %d adds nothing", i), "Remove it.", "")
	}
	return found
}

func sampleResources() *target.Resource {
	vpn := addResource(nil, target.VPN, nil, "shop")
	vpn.Initial = semp.Object{"enabled": true}
	billing := addResource(vpn, target.Queue, semp.Object{"maxTtl": int64(60), "deadMsgQueue": "dead"}, "billing")
	addResource(billing, target.Subscription, nil, "orders/>")
	addResource(billing, target.Subscription, nil, "!orders/test")
	addResource(vpn, target.Queue, semp.Object{"ingressEnabled": true}, "dead")
	addResource(vpn, target.TopicEndpoint, nil, "europe").Filter = target.Filter{Topic: "orders/>", Selector: "region = 'eu'"}
	addResource(vpn, target.ClientProfile, nil, "till")
	acl := addResource(vpn, target.ACLProfile, semp.Object{"publishTopicDefaultAction": "disallow"}, "till")
	addResource(acl, target.PublishException, nil, "smf", "orders/>")
	addResource(acl, target.SubscribeException, nil, "smf", "orders/>")
	user := addResource(vpn, target.ClientUsername, semp.Object{"aclProfileName": "till", "clientProfileName": "till"}, "till")
	user.Initial = semp.Object{"enabled": false}
	return vpn
}

// named has each name in every place that input can reach.
func named(names ...string) *Report {
	v := Vhost{Name: names[0], VPN: names[0], resources: addResource(nil, target.VPN, nil, "default")}
	var found []findings.Finding
	for _, n := range names {
		bindings := []Binding{{Source: n, RoutingKey: n, Arguments: amqpside.Table{n: n}}}
		v.Exchanges = append(v.Exchanges, Exchange{Name: n, Type: amqpside.ExchangeType(n), Topic: n, Alternate: n, Bindings: bindings})
		v.Users = append(v.Users, User{Name: n, Username: n, Profile: n, Publish: []string{n}, Subscribe: []string{n}})
		v.Queues = append(v.Queues, Queue{
			Name: n, Endpoint: n, Topic: n, Mode: mapper.Mirror, Verdict: prover.Bridged, Bindings: bindings, Subscriptions: []string{n},
			Selector: n, Settings: []Setting{{n, n, n, n, false}}, Reason: n, Advice: []string{n},
			Witness: &Witness{Probe: probe.Probe{Exchange: n, RoutingKey: n}, Difference: prover.Missing, RabbitMQ: n, Target: n},
		})
		f := findings.Finding{Code: "renamed", Severity: findings.Warning, Vhost: v.Name, Kind: "queue", Object: n, Message: "queue " + n, Fix: n}
		found = append(found, f)
		f.Waived = n
		found = append(found, f)
		addResource(addResource(v.resources, target.Queue, nil, n), target.Subscription, nil, n)
		addResource(v.resources, target.TopicEndpoint, nil, n).Filter = target.Filter{Topic: n, Selector: n}
	}
	r := reportOf(v, found...)
	r.All, r.knowsRabbitMQ, r.knowsTarget, r.Flags.Config = true, true, true, names[0]
	r.Assumptions = mapped(names, func(n string) string { return "keys of " + n })
	return r
}
