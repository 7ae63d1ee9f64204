//go:build e2e

package oracles

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "github.com/asyncapi/spec-json-schemas/v6" // so that Go fetches its files
	"github.com/santhosh-tekuri/jsonschema/v6"

	planning "github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report"
)

const (
	taxonomyExample = productRoot + "/configs/taxonomy.hcl"
	oddEstate       = productRoot + "/internal/report/testdata/catalogue.hcl"
)

// asyncAPISchemas are the published ones. The document's leaves bindings unchecked, so those have their own.
type asyncAPISchemas struct{ document, server, operation *jsonschema.Schema }

func loadAsyncAPISchemas(t *testing.T) asyncAPISchemas {
	t.Helper()
	// The module has the schemas of the bindings only as files.
	const module = "github.com/asyncapi/spec-json-schemas/v6"
	directory, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	check(t, err)
	read := func(name string) any {
		file, err := os.Open(filepath.Join(strings.TrimSpace(string(directory)), name))
		check(t, err)
		defer file.Close()
		schema, err := jsonschema.UnmarshalJSON(file)
		check(t, err)
		return schema
	}

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	// The validator's own check of this format only counts braces.
	compiler.RegisterFormat(&jsonschema.Format{Name: "uri-template", Validate: checkURITemplate})
	const extension = "definitions/3.0.0/specificationExtension.json" // the server binding refers to it
	check(t, compiler.AddResource("http://asyncapi.com/"+extension, read(extension)))
	compile := func(name string) *jsonschema.Schema {
		check(t, compiler.AddResource(name, read(name)))
		schema, err := compiler.Compile(name)
		check(t, err)
		return schema
	}
	return asyncAPISchemas{
		document:  compile("schemas/2.5.0-without-$id.json"),
		server:    compile("bindings/solace/0.3.0/server.json"),
		operation: compile("bindings/solace/0.3.0/operation.json"),
	}
}

// channelName is RFC 6570's simple expansion, without the ? and # that AsyncAPI forbids
// and the % that its parser misreads.
var channelName = regexp.MustCompile("^([^\\x00-\\x20\"'%<>\\\\^`{|}?#]|\\{\\w+\\})+$")

func checkURITemplate(value any) error {
	if text, isText := value.(string); isText && !channelName.MatchString(text) {
		return errors.New("no name for a channel")
	}
	return nil
}

type solaceBound struct{ Bindings struct{ Solace any } }

type asyncAPIParts struct {
	Servers  map[string]solaceBound
	Channels map[string]struct {
		Servers    []string
		Parameters map[string]struct{}
		Publish    struct {
			solaceBound
			Message struct {
				Ref string `json:"$ref"`
			}
		}
	}
	Components struct{ Messages map[string]struct{} }
}

func (s asyncAPISchemas) validate(text string) error {
	var whole any
	var parts asyncAPIParts
	problems := []error{json.Unmarshal([]byte(text), &whole), json.Unmarshal([]byte(text), &parts)}
	problems = append(problems, s.document.Validate(whole))
	for _, server := range parts.Servers {
		problems = append(problems, s.server.Validate(server.Bindings.Solace))
	}
	for _, channel := range parts.Channels {
		if binding := channel.Publish.Bindings.Solace; binding != nil {
			problems = append(problems, s.operation.Validate(binding))
		}
	}
	return errors.Join(append(problems, parts.danglingNames()...)...)
}

// danglingNames checks rules of the specification that a schema cannot state.
func (d asyncAPIParts) danglingNames() (problems []error) {
	for name, channel := range d.Channels {
		for _, match := range regexp.MustCompile(`\{(.*?)\}`).FindAllStringSubmatch(name, -1) {
			if _, declared := channel.Parameters[match[1]]; !declared {
				problems = append(problems, fmt.Errorf("%s lacks the parameter %s", name, match[1]))
			}
		}
		for _, server := range channel.Servers {
			if _, declared := d.Servers[server]; !declared {
				problems = append(problems, fmt.Errorf("%s has the unknown server %s", name, server))
			}
		}
		message := strings.TrimPrefix(channel.Publish.Message.Ref, "#/components/messages/")
		if _, declared := d.Components.Messages[message]; !declared {
			problems = append(problems, fmt.Errorf("%s has the unknown message %s", name, message))
		}
	}
	return problems
}

// writeAsyncAPI plans a config or a definitions export.
func writeAsyncAPI(t *testing.T, path string) string {
	t.Helper()
	configFile := path
	if filepath.Ext(path) == ".json" {
		configFile = os.DevNull
	}
	c, err := planning.LoadConfig(configFile)
	check(t, err)
	if configFile != path {
		c.Source.Definitions = path
	}
	e, err := planning.Load(t.Context(), c, nil)
	check(t, err)
	var out strings.Builder
	check(t, report.New(e, nil).WriteAsyncAPI(&out))
	return out.String()
}

func TestAsyncAPIMeetsThePublishedSchemas(t *testing.T) {
	schemas := loadAsyncAPISchemas(t)
	for _, path := range []string{taxonomyExample, oddEstate, productRoot + "/configs/news-agency.hcl", productRoot + "/configs/frameworks.json"} {
		if err := schemas.validate(writeAsyncAPI(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestThePublishedSchemasRefuseWrongAsyncAPI(t *testing.T) {
	schemas, document := loadAsyncAPISchemas(t), writeAsyncAPI(t, taxonomyExample)
	for _, c := range []struct{ right, wrong, complaint string }{
		{`"asyncapi": "2.5.0"`, `"asyncapi": "2.4.0"`, "/asyncapi"},
		{`"x-exchanges"`, `"exchanges"`, "'exchanges' not allowed"},
		{`"acme/sales/`, `"acme sales/`, "uri-template"},
		{`"noun": {`, `"thing": {`, "lacks the parameter noun"},
		{`"default": {`, `"other": {`, "unknown server"},
		{`"default.orders": {`, `"other": {`, "unknown message"},
		{`"msgVpn"`, `"vpn"`, "'vpn' not allowed"},
		{`"0.3.0"`, `"0.2.0"`, "/bindingVersion"},
		{`"destinations"`, `"queues"`, "'queues' not allowed"},
		{`"nonexclusive"`, `"non-exclusive"`, "/queue/accessType"},
		{`"topicSubscriptions": [`, `"topicSubscriptions": [1,`, "/queue/topicSubscriptions/0"},
	} {
		err := schemas.validate(strings.ReplaceAll(document, c.right, c.wrong))
		if err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("with %s, want a complaint about %s, got %v", c.wrong, c.complaint, err)
		}
	}
}
