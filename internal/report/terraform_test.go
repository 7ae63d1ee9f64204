package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// module is Terraform output, parsed back.
type module map[address]*hclsyntax.Body

func parseModule(t *testing.T, r *Report) module {
	t.Helper()
	file, problems := hclsyntax.ParseConfig([]byte(render(t, r.WriteTerraform)), "main.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	m := module{}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type != "resource" || block.Labels[0] == guardAddress.kind {
			continue
		}
		at := address{block.Labels[0], block.Labels[1]}
		if m[at] != nil || !hclsyntax.ValidIdentifier(at.label) {
			t.Fatalf("%v is illegal or declared twice", at)
		}
		m[at] = block.Body
	}
	return m
}

// variables ask for what apply would make.
var variables = &hcl.EvalContext{Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{
	"mirror_quota_mb": cty.NumberIntVal(target.DefaultQuota),
})}}

// value evaluates an attribute, following its references.
func (m module) value(t *testing.T, at address, name string) cty.Value {
	t.Helper()
	for range len(m) {
		if m[at] == nil || m[at].Attributes[name] == nil {
			t.Fatalf("%v has no %s", at, name)
		}
		expression := m[at].Attributes[name].Expr
		path, ok := expression.(*hclsyntax.ScopeTraversalExpr)
		if !ok || path.Traversal.RootName() == "var" {
			value, problems := expression.Value(variables)
			if problems.HasErrors() {
				t.Fatal(problems)
			}
			return value
		}
		at, name = address{path.Traversal.RootName(), path.Traversal[1].(hcl.TraverseAttr).Name}, path.Traversal[len(path.Traversal)-1].(hcl.TraverseAttr).Name
	}
	t.Fatalf("%s of %v refers to itself", name, at)
	return cty.NilVal
}

// expect checks a resource and its children, and returns how many should be declared.
func (m module) expect(t *testing.T, r *target.Resource) (declared int) {
	t.Helper()
	for _, child := range r.Children {
		declared += m.expect(t, child)
	}
	if builtIn(r) {
		return declared
	}
	attributes := r.Body()
	for parent := r.Parent; parent != nil; parent = parent.Parent {
		attributes[parent.Kind.IDs[0]] = parent.Name()
	}
	if r.Kind == target.VPN {
		delete(attributes, r.Kind.QuotaAttribute()) // the variable vpns gives it
	}
	for name, value := range attributes {
		want, err := terraformValue(value)
		if got := m.value(t, addressOf(r), snakeCase(name)); err != nil || !got.RawEquals(want) {
			t.Errorf("%s: %s is %#v, want %#v (%v)", r, name, got, want, err)
		}
	}
	return declared + 1
}

func TestTerraformParsesBackToTheSameValues(t *testing.T) {
	for _, r := range []*Report{sample(), named(hostileNames...), named("a.b", "a_b", "a/b", "a-b", "A-b", "界", "-")} {
		m := parseModule(t, r)
		if want := m.expect(t, r.Vhosts[0].resources); len(m) != want {
			t.Errorf("%d resources, want %d", len(m), want)
		}
	}
}

func TestTerraformCarriesTemplatesAndTwinNames(t *testing.T) {
	topology := topotest.Parse(t, `headers docs; topic orders; orders ${a}.* -> q; orders $${b}.* -> q; orders *. -> q
		docs - -> q {"format":"%{x}"}; docs - -> q {"format":1}; docs - -> q {"format":""}`)
	topology.Vhosts[0].Permissions = []amqpside.Permission{{User: "app", Write: "^(docs|orders)$"}}
	plan := topotest.Plan(t, topology, mapper.VhostOptions{
		Exchanges: map[string]mapper.ExchangeOptions{
			"docs":   {TopicTemplate: `a"b\/{header.format}/%`},
			"orders": {KeyTemplate: "{noun}.{verb}", TopicTemplate: "acme/{verb}/{noun}"},
		},
		Queues: map[string]mapper.QueueOptions{"q": {Twin: "q/${twin}"}},
	})
	r := New(&estate.Estate{Config: new(config.Config), Plan: &mapper.Plan{Vhosts: []*mapper.VhostPlan{plan}}}, nil)
	m := parseModule(t, r)
	const want = 1 + 6 + 3 + 2 // the twin and its subscriptions; the user with its profiles, and its topics
	if declared := m.expect(t, r.Vhosts[0].resources); declared != want || len(m) != want {
		t.Errorf("%d resources are planned and %d written, want %d", declared, len(m), want)
	}
}

func TestTerraformMarksABoundedMirrorSoThatACutoverLiftsItsQuota(t *testing.T) {
	bounded := &hcl.EvalContext{Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{"mirror_quota_mb": cty.NumberIntVal(10)})}}
	vpn := addResource(nil, target.VPN, nil, "default")
	twin := addResource(vpn, target.Queue, nil, "q")
	twin.Role = target.Mirror
	mirror := parseModule(t, &Report{Vhosts: []Vhost{{resources: vpn}}})[addressOf(twin)]
	if got, problems := mirror.Attributes["dead_msg_queue"].Expr.Value(bounded); !got.RawEquals(cty.StringVal(target.BoundedMark)) {
		t.Errorf("its dead message queue is %#v (%v)", got, problems)
	}
}

func TestTerraformDeclaresASharedVPNOnce(t *testing.T) {
	r := &Report{}
	for _, queue := range []string{"a", "b"} {
		vpn := addResource(nil, target.VPN, nil, "shared")
		addResource(vpn, target.Queue, nil, queue)
		addResource(vpn, target.ClientProfile, nil, "both")
		r.Vhosts = append(r.Vhosts, Vhost{resources: vpn})
	}
	m := parseModule(t, r)
	for _, v := range r.Vhosts {
		m.expect(t, v.resources)
	}
	if len(m) != 4 {
		t.Errorf("%d resources, want a VPN, a profile and two queues", len(m))
	}
}

func TestTerraformBreaksDeadLetterCycles(t *testing.T) {
	vpn := addResource(nil, target.VPN, nil, "default")
	for _, pair := range [][2]string{{"a", "b"}, {"b", "a"}, {"self", "self"}, {"c", "elsewhere"}} {
		addResource(vpn, target.Queue, semp.Object{"deadMsgQueue": pair[1]}, pair[0])
	}
	m := parseModule(t, &Report{Vhosts: []Vhost{{resources: vpn}}})
	m.expect(t, vpn)
	var waiting []string
	for at, body := range m {
		if len(body.Attributes["dead_msg_queue"].Expr.Variables()) > 0 {
			waiting = append(waiting, at.label)
		}
	}
	if !slices.Equal(waiting, []string{"default_a"}) {
		t.Errorf("%v wait for their dead message queue, want only default_a", waiting)
	}
}

func TestTerraformWarnsOfANameThatItWouldRewrite(t *testing.T) {
	if out := render(t, named("cafe\u0301").WriteTerraform); !strings.Contains(out, "NFC") {
		t.Errorf("no warning in:\n%s", out)
	}
}

func TestTerraformGuardsAndProtectsAllThatAPutWouldReset(t *testing.T) {
	for _, r := range []*Report{sample(), named(hostileNames...)} {
		guard := string(newResourceGraph(r.Vhosts).guard())
		guarded := 0
		for at, body := range parseModule(t, r) {
			if strings.HasSuffix(at.kind, "_subscription") || strings.HasSuffix(at.kind, "_exception") {
				continue
			}
			guarded++
			waits := body.Attributes["depends_on"].Expr.Variables()[0].RootName() == guardAddress.kind
			if !waits || !strings.Contains(guard, `"`+at.String()+`"`) || body.Blocks[0].Body.Attributes["prevent_destroy"] == nil {
				t.Errorf("%s could be reset or destroyed", at)
			}
			holdsMessages := strings.HasSuffix(at.kind, "_queue") || strings.HasSuffix(at.kind, "_endpoint")
			if optional := body.Attributes["count"] != nil; optional == holdsMessages {
				t.Errorf("%s: created on a condition: %v", at, optional)
			}
		}
		if guarded == 0 {
			t.Error("nothing is declared")
		}
	}
}

// An output that was written before a cutover must not bring a mirror's TTL back.
func TestTerraformLeavesWhatACutoverChanges(t *testing.T) {
	topology := topotest.Parse(t, `queue dead; queue q {"x-queue-type":"quorum","x-delivery-limit":0,"x-max-length-bytes":1,`+
		`"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead"}
		queue limited {"x-queue-type":"quorum","x-delivery-limit":3}
		queue loop {"x-message-ttl":1000,"x-dead-letter-exchange":"","x-dead-letter-routing-key":"loop"}`)
	planned := func(mode mapper.Mode) *target.Resource {
		options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}}
		for _, q := range topology.Vhosts[0].Queues {
			options.Queues[q.Name] = mapper.QueueOptions{Mode: mode, MirrorTTL: time.Hour}
		}
		p := topotest.Plan(t, topology, options)
		twins, _ := settings.Map(p)
		return target.Desired(p, twins, nil)
	}
	before := planned(mapper.Mirror)
	m := parseModule(t, &Report{Vhosts: []Vhost{{resources: before}}})
	changed := map[string]bool{}
	for _, after := range planned(mapper.Moved).Children {
		i := slices.IndexFunc(before.Children, func(r *target.Resource) bool { return r.Name() == after.Name() })
		if i < 0 {
			continue
		}
		ignored := mapped(m[addressOf(after)].Blocks[0].Body.Attributes["ignore_changes"].Expr.Variables(), hcl.Traversal.RootName)
		for name := range after.Correction(before.Children[i].Body()).To {
			changed[name] = true
			if !slices.Contains(ignored, snakeCase(name)) {
				t.Errorf("Terraform would undo %s of %s", name, after)
			}
		}
	}
	if len(changed) != 6 {
		t.Errorf("the cutover changes only %v", changed)
	}
}
