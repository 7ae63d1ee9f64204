package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

const provider = "solacebroker"

// WriteTerraform writes what apply would provision, for the solacebroker provider.
func (r *Report) WriteTerraform(w io.Writer) error {
	out := bufio.NewWriter(w)
	if _, err := preamble().WriteTo(out); err != nil {
		return err
	}
	graph := newResourceGraph(r.Vhosts)
	for _, resource := range graph.resources {
		// A file for each block, so that a large estate is never in memory as tokens.
		file := hclwrite.NewEmptyFile()
		file.Body().AppendNewline()
		if err := graph.declare(file.Body(), resource); err != nil {
			return fmt.Errorf("%s: %w", resource, err)
		}
		if _, err := file.WriteTo(out); err != nil {
			return err
		}
	}
	return out.Flush()
}

func preamble() *hclwrite.File {
	file := hclwrite.NewEmptyFile()
	body := file.Body()
	comment(body, "Written by `topicbridge plan --format terraform`.")
	body.AppendNewline()
	body.AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body().SetAttributeValue(provider, cty.ObjectVal(map[string]cty.Value{
		"source": cty.StringVal("solaceproducts/" + provider), "version": cty.StringVal("~> 1.3.0"),
	}))
	settings := hclwrite.NewBlock("provider", []string{provider})
	for _, setting := range []struct {
		name, description string
		sensitive         bool
	}{
		{"url", "The broker's SEMP address, such as https://broker:1943", false},
		{"username", "A management user", false},
		{"password", "That user's password", true},
	} {
		name := "semp_" + setting.name
		body.AppendNewline()
		variable := body.AppendNewBlock("variable", []string{name}).Body()
		variable.SetAttributeValue("description", cty.StringVal(setting.description))
		variable.SetAttributeTraversal("type", traversal("string"))
		if setting.sensitive {
			variable.SetAttributeValue("sensitive", cty.True)
		}
		settings.Body().SetAttributeTraversal(setting.name, traversal("var", name))
	}
	body.AppendNewline()
	body.AppendBlock(settings)
	return file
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
	setParents(block, r.Parent)
	attributes := r.Body()
	// The identity comes first. Setting an attribute again leaves it in its place.
	for _, name := range slices.Concat(r.Kind.IDs, slices.Sorted(maps.Keys(attributes))) {
		if target := g.references[reference{r, name}]; target != nil {
			block.SetAttributeTraversal(snakeCase(name), addressOf(target).attribute(target.Kind.IDs[0]))
			continue
		}
		value, err := terraformValue(attributes[name])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		block.SetAttributeValue(snakeCase(name), value)
	}
	if exceptions := g.exceptions[r.Parent]; len(exceptions) > 0 && !isException(r) {
		// Without its exceptions, a subscription would attract too much.
		block.AppendNewline()
		setList(block, "depends_on", mapped(exceptions, func(a address) hcl.Traversal { return traversal(a.kind, a.label) }))
	}
	leaveToOperator(block, r)
	return nil
}

func setParents(block *hclwrite.Body, parent *target.Resource) {
	if parent == nil {
		return
	}
	setParents(block, parent.Parent)
	for i, name := range parent.Kind.IDs {
		if builtIn(parent) {
			block.SetAttributeValue(snakeCase(name), cty.StringVal(parent.ID[i]))
		} else {
			block.SetAttributeTraversal(snakeCase(name), addressOf(parent).attribute(name))
		}
	}
}

// leaveToOperator keeps Terraform from undoing what is meant to be changed by hand.
func leaveToOperator(block *hclwrite.Body, r *target.Resource) {
	names := slices.Sorted(maps.Keys(r.Initial))
	if r.Kind == target.ClientUsername {
		names = append(names, "password")
	}
	if len(names) > 0 {
		block.AppendNewline()
		setList(block.AppendNewBlock("lifecycle", nil).Body(), "ignore_changes", mapped(names, func(name string) hcl.Traversal { return traversal(snakeCase(name)) }))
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

func setList(block *hclwrite.Body, name string, items []hcl.Traversal) {
	block.SetAttributeRaw(name, hclwrite.TokensForTuple(mapped(items, hclwrite.TokensForTraversal)))
}

func comment(body *hclwrite.Body, text string) {
	body.AppendUnstructuredTokens(hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte("# " + term.Clean(text) + "\n")}})
}

func traversal(root string, steps ...string) hcl.Traversal {
	path := hcl.Traversal{hcl.TraverseRoot{Name: root}}
	for _, step := range steps {
		path = append(path, hcl.TraverseAttr{Name: step})
	}
	return path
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
