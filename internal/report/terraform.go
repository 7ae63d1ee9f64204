package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const provider = "solacebroker"

// WriteTerraform writes what apply would provision, for the solacebroker provider.
func (r *Report) WriteTerraform(w io.Writer) error {
	out := bufio.NewWriter(w)
	graph := newResourceGraph(r.Vhosts)
	fmt.Fprintf(out, "%s\n%s", terraformPreamble, graph.guard())
	for _, resource := range graph.resources {
		// A file for each block, so that a large estate is never in memory as tokens.
		file := hclwrite.NewEmptyFile()
		file.Body().AppendNewline()
		if err := graph.declare(file.Body(), resource); err != nil {
			return fmt.Errorf("%s: %w", resource, err)
		}
		if _, err := out.Write(hclwrite.Format(file.Bytes())); err != nil {
			return err
		}
	}
	return out.Flush()
}

// isResettable tells the objects that have attributes, which a PUT would reset.
func isResettable(r *target.Resource) bool { return r.Parent == nil || r.Parent.Kind == target.VPN }

// guard declares the check that each such object is missing before it is created.
func (g *resourceGraph) guard() []byte {
	entries := map[string][]string{} // by condition
	for _, r := range g.resources {
		if isResettable(r) {
			entries[condition(r)] = append(entries[condition(r)], fmt.Sprintf("%q = %q\n", addressOf(r), r.Path(semp.Config)))
		}
	}
	var arguments strings.Builder
	for _, when := range slices.Sorted(maps.Keys(entries)) {
		if when == "" {
			fmt.Fprintf(&arguments, "{\n%s},\n", strings.Join(entries[when], ""))
		} else {
			fmt.Fprintf(&arguments, "%s ? {\n%s} : {},\n", when, strings.Join(entries[when], ""))
		}
	}
	return hclwrite.Format(fmt.Appendf(nil, guardFormat, cmp.Or(arguments.String(), "{},\n")))
}

// condition is the expression on which an object is created, or "" if it always is.
func condition(r *target.Resource) string {
	switch r.Kind {
	case target.VPN:
		return fmt.Sprintf("contains(keys(var.vpns), %s)", quoted(r.Name()))
	case target.Queue, target.TopicEndpoint, target.Subscription:
		return ""
	default:
		return "var.create_users"
	}
}

func quoted(text string) []byte { return hclwrite.TokensForValue(cty.StringVal(text)).Bytes() }

// expressions holds the attributes that come from variables.
func expressions(r *target.Resource) map[string]string {
	switch {
	case r.Kind == target.VPN:
		vpn := fmt.Sprintf("var.vpns[%s]", quoted(r.Name()))
		return map[string]string{
			r.Kind.QuotaAttribute():          vpn + ".spool_mb",
			"serviceAmqpPlainTextEnabled":    vpn + ".amqp_port != null",
			"serviceAmqpPlainTextListenPort": vpn + ".amqp_port",
			"serviceAmqpTlsEnabled":          vpn + ".amqp_tls_port != null",
			"serviceAmqpTlsListenPort":       vpn + ".amqp_tls_port",
		}
	case r.Role == target.Mirror:
		unbounded, _ := r.Attributes[target.DeadMsgQueue].(string)
		return map[string]string{
			r.Kind.QuotaAttribute(): "var.mirror_quota_mb",
			target.DeadMsgQueue:     fmt.Sprintf("var.mirror_quota_mb < %d ? %s : %s", target.DefaultQuota, quoted(target.BoundedMark), quoted(unbounded)),
		}
	default:
		return nil
	}
}

func (g *resourceGraph) declare(file *hclwrite.Body, r *target.Resource) error {
	if r.Filter != (target.Filter{}) {
		comment(file, "Terraform cannot set this endpoint's filter: `topicbridge apply` sets it.")
		comment(file, "  topic:    "+r.Filter.Topic)
		comment(file, "  selector: "+r.Filter.Selector)
	}
	if cty.NormalizeString(r.Name()) != r.Name() {
		comment(file, "Terraform rewrites this name to Unicode form NFC: create it with `topicbridge apply` instead.")
	}
	at := addressOf(r)
	block := file.AppendNewBlock("resource", []string{at.kind, at.label}).Body()
	if when := condition(r); when != "" {
		setExpression(block, "count", when+" ? 1 : 0")
		block.AppendNewline()
	}
	setParents(block, r.Parent)
	if err := g.setAttributes(block, r); err != nil {
		return err
	}
	if awaited := g.awaited(r); len(awaited) > 0 {
		block.AppendNewline()
		setList(block, "depends_on", mapped(awaited, address.String))
	}
	if isResettable(r) {
		block.AppendNewline()
		protect(block.AppendNewBlock("lifecycle", nil).Body(), r)
	}
	return nil
}

func (g *resourceGraph) setAttributes(block *hclwrite.Body, r *target.Resource) error {
	attributes := r.Body()
	// The identity comes first. Setting an attribute again leaves it in its place.
	for _, name := range slices.Concat(r.Kind.IDs, slices.Sorted(maps.Keys(attributes))) {
		if referred := g.references[reference{r, name}]; referred != nil {
			setExpression(block, snakeCase(name), attributeOf(referred, referred.Kind.IDs[0]))
			continue
		}
		value, err := terraformValue(attributes[name])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		block.SetAttributeValue(snakeCase(name), value)
	}
	variable := expressions(r)
	for _, name := range slices.Sorted(maps.Keys(variable)) {
		setExpression(block, snakeCase(name), variable[name])
	}
	return nil
}

// awaited returns what the object must wait for, though it takes no attribute from it.
func (g *resourceGraph) awaited(r *target.Resource) []address {
	switch {
	case r.Kind == target.VPN || isResettable(r) && builtIn(r.Parent):
		return []address{guardAddress}
	case isResettable(r):
		return []address{guardAddress, addressOf(r.Parent)}
	case isException(r):
		return nil
	default: // without its exceptions, a subscription would attract too much
		return g.exceptions[r.Parent]
	}
}

func setParents(block *hclwrite.Body, parent *target.Resource) {
	if parent == nil {
		return
	}
	setParents(block, parent.Parent)
	for i, name := range parent.Kind.IDs {
		if parent.Kind == target.VPN { // it may not be Terraform's
			block.SetAttributeValue(snakeCase(name), cty.StringVal(parent.ID[i]))
		} else {
			setExpression(block, snakeCase(name), attributeOf(parent, name))
		}
	}
}

// setByCutover are the attributes that a twin gets when it leaves mirror mode.
var setByCutover = []string{target.DeadMsgQueue, "maxRedeliveryCount", "maxTtl", "redeliveryEnabled", "respectTtlEnabled"}

// protect keeps Terraform from destroying the object, and from undoing what others are meant to change.
func protect(lifecycle *hclwrite.Body, r *target.Resource) {
	lifecycle.SetAttributeValue("prevent_destroy", cty.True)
	// Any update is a PUT as well, which would reset a password, or all that an operator has added to a VPN.
	if r.Kind == target.VPN || r.Kind == target.ClientUsername {
		setExpression(lifecycle, "ignore_changes", "all")
		return
	}
	names := slices.Collect(maps.Keys(r.Initial))
	if r.Role == target.Mirror { // by now it may hold originals, which a mirror's settings would let expire
		names = append(slices.Concat(names, setByCutover), r.Kind.QuotaAttribute())
	}
	if len(names) > 0 {
		setList(lifecycle, "ignore_changes", mapped(slices.Sorted(slices.Values(names)), snakeCase))
	}
}

func terraformValue(value any) (cty.Value, error) {
	switch value := value.(type) {
	case string:
		return cty.StringVal(value), nil
	case bool:
		return cty.BoolVal(value), nil
	case int64:
		return cty.NumberIntVal(value), nil
	default:
		return cty.NilVal, fmt.Errorf("SEMP has no attributes of type %T", value)
	}
}

// setExpression takes HCL as it is. Any name in it must have been quoted.
func setExpression(block *hclwrite.Body, name, expression string) {
	block.SetAttributeRaw(name, hclwrite.Tokens{{Type: hclsyntax.TokenIdent, Bytes: []byte(expression)}})
}

func setList(block *hclwrite.Body, name string, expressions []string) {
	setExpression(block, name, "["+strings.Join(expressions, ", ")+"]")
}

func comment(body *hclwrite.Body, text string) {
	body.AppendUnstructuredTokens(hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte("# " + term.Clean(text) + "\n")}})
}

// snakeCase turns a SEMP name into the provider's.
func snakeCase(name string) string {
	var snake strings.Builder
	for _, r := range name {
		if 'A' <= r && r <= 'Z' {
			snake.WriteByte('_')
		}
		snake.WriteRune(r)
	}
	return strings.ToLower(snake.String())
}
