package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/topicbridge/topicbridge/internal/target"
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
		if block.Type != "resource" {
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

// value evaluates an attribute, following its references.
func (m module) value(t *testing.T, at address, name string) cty.Value {
	t.Helper()
	for range len(m) {
		if m[at] == nil || m[at].Attributes[name] == nil {
			t.Fatalf("%v has no %s", at, name)
		}
		expression := m[at].Attributes[name].Expr
		path, ok := expression.(*hclsyntax.ScopeTraversalExpr)
		if !ok {
			value, problems := expression.Value(nil)
			if problems.HasErrors() {
				t.Fatal(problems)
			}
			return value
		}
		at, name = address{path.Traversal.RootName(), path.Traversal[1].(hcl.TraverseAttr).Name}, path.Traversal[2].(hcl.TraverseAttr).Name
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
