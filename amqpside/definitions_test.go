package amqpside_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/topicbridge/topicbridge/amqpside"
)

const sample = `{
  "exchanges": [{"name": "café", "vhost": "/", "type": "topic", "durable": true, "internal": false, "arguments": {}}],
  "queues": [{"name": "q", "vhost": "/", "durable": true, "arguments": {}}],
  "bindings": [{"source": "café", "vhost": "/", "destination": "q", "destination_type": "queue", "routing_key": "", "arguments": {}}],
  "policies": [{"name": "p", "pattern": "^(?!amq\\.)", "apply-to": "all", "priority": 1, "definition": {"max-length": 5}}]
}`

func read(t testing.TB, text string) *amqpside.Topology {
	t.Helper()
	topology, err := amqpside.ReadDefinitions(strings.NewReader(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

func TestDefinitionsAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(sample)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	want := read(t, sample)
	if v := want.Vhosts[0]; len(v.Queues) != 1 || v.Bindings[0].Source != "café" || v.Policies[0].Priority != 1 {
		t.Fatalf("the sample reads as %+v", v)
	}
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + sample,
		"CRLF":             replace("\n", "\r\n"),
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 no mark":   utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"BE with no mark":  utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"list arguments":   replace(`"arguments": {}`, `"arguments": []`),
		"null arguments":   replace(`"arguments": {}`, `"arguments": null`),
		"quoted values":    replace("true", `"true"`, "false", `"False"`, `"priority": 1`, `"priority": "1"`),
		"undefined flag":   replace(`"internal": false`, `"internal": "undefined"`),
		"optional missing": replace(`, "arguments": {}`, "", ` "vhost": "/",`, "", `, "routing_key": ""`, "", `, "destination_type": "queue"`, "", ` "apply-to": "all",`, ""),
		"our own objects": replace(`"queues": [`, `"queues": [{"name": "topicbridge.tap"},`,
			`"bindings": [`, `"bindings": [{"source": "café", "destination": "topicbridge.tap"}, {"source": "", "destination": "q", "routing_key": "q"},`),
	} {
		if got := read(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestVhostOfASingleVhostExport(t *testing.T) {
	for _, c := range []struct{ text, fallback, want string }{
		{`{"queues":[{"name":"q"}]}`, "", "/"},
		{`{"queues":[{"name":"q"}]}`, "given", "given"},
		{`{"queues":[{"name":"q"}],"original_vhost_name":"shop"}`, "given", "shop"},
		{`{"queues":[{"name":"q"}],"policies":[{"vhost":"old","name":"p","pattern":""}]}`, "", "old"},
	} {
		topology, err := amqpside.ReadDefinitions(strings.NewReader(c.text), c.fallback)
		if err != nil || len(topology.Vhosts) != 1 || topology.Vhosts[0].Name != c.want {
			t.Errorf("%s: got %+v, %v", c.text, topology, err)
		}
	}
}

func TestBinaryValuesAreDecoded(t *testing.T) {
	const binary = `"Not UTF-8, base64 is: /wE="`
	b := read(t, `{"bindings": [{"source": "x", "destination": "q", "routing_key": `+binary+`, "arguments": {"h": `+binary+`}}]}`).Vhosts[0].Bindings[0]
	if b.RoutingKey != "\xff\x01" || b.Arguments["h"] != "\xff\x01" {
		t.Errorf("got %#v", b)
	}
}

func TestBadDefinitions(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{" \n", "the input is empty"},
		{"{\n\"queues\": [\n{\"name\": \"q\"},\n]}", "line 4: not valid JSON"},
		{`{"queues": [`, "line 1: not valid JSON: unexpected end"},
		{`[{"name": "q"}]`, "not a definitions export"},
		{`{"name": "a package.json"}`, "not a definitions export"},
		{"{\n\"queues\": {}}", `line 2: "queues" must be a list`},
		{"{\"queues\": [{\"name\": \"a\"},\n\n{\"name\": 7}]}", `line 3: in "queues": "Name" cannot be a JSON number`},
		{"{\"bindings\": [],\n\"bindings\": []}", `line 2: "bindings" is given twice`},
		{`{"queues": ["q"]}`, "an item must be an object"},
		{`{"queues": [{"durable": true}]}`, `a queue has no "name"`},
		{`{"queues": [{"name": "q", "durable": "maybe"}]}`, "neither true nor false"},
		{`{"queues": [{"name": "q", "arguments": [1]}]}`, "must be JSON objects"},
		{`{"exchanges": [{"name": "x"}]}`, `has no "type"`},
		{`{"exchanges": [{"name": "x", "type": "topic"}, {"name": "x", "type": "direct"}]}`, "declared twice"},
		{`{"bindings": [{"source": "x"}]}`, `needs a "source" and a "destination"`},
		{`{"bindings": [{"source": "x", "destination": "q", "destination_type": "q"}]}`, `"destination_type" is "q"`},
		{`{"policies": [{"name": "p", "pattern": "("}]}`, "cannot read the pattern"},
		{"{\"queues\": [\n{\"name\": \"caf\xe9\"}]}", "line 2: not valid UTF-8"},
		{`{"queues": ` + strings.Repeat("[", 100_000), "nested deeper than the limit of 64"},
		{"\ufeff{\n\"caf\xe9\"}", "line 2: not valid UTF-8"},
		{strings.Repeat("\n", 9000) + "\xe9", "line 9001: not valid UTF-8"},
	} {
		if _, err := amqpside.ReadDefinitions(strings.NewReader(c.text), ""); err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(c.want)) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestSettingsMergeAsOnRabbitMQ(t *testing.T) {
	v := &read(t, `{
	  "queues": [{"name": "q", "arguments": {"x-max-length": "50", "x-message-ttl": 9000, "x-dead-letter-exchange": "mine"}}],
	  "policies": [
	    {"name": "low", "pattern": "q", "priority": 0, "definition": {"expires": 1}},
	    {"name": "high", "pattern": "^(?!amq\\.)", "priority": 1, "definition": {"max-length": 100, "message-ttl": 5000, "dead-letter-exchange": "theirs"}},
	    {"name": "foreign key", "pattern": "q", "priority": 3, "definition": {"delivery-limit": 1, "expires": 1}},
	    {"name": "other type", "pattern": "q", "priority": 2, "apply-to": "quorum_queues", "definition": {"expires": 1}}],
	  "parameters": [{"component": "operator_policy", "name": "cap", "value": {"pattern": "", "definition": {"message-ttl": 2000}}}]
	}`).Vhosts[0]
	resolver, err := amqpside.NewResolver(v)
	if err != nil {
		t.Fatal(err)
	}
	settings := resolver.Settings(v.Queues[0])
	length, _ := settings.Number("max-length")
	ttl, _ := settings.Number("message-ttl")
	exchange, _ := settings.Text("dead-letter-exchange")
	if len(settings) != 3 || length != 50 || ttl != 2000 || !settings["message-ttl"].Operator || exchange != "mine" {
		t.Errorf("got %+v", settings)
	}
}

func FuzzReadDefinitions(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		topology, err := amqpside.ReadDefinitions(strings.NewReader(text), "")
		if err != nil {
			return
		}
		for i := range topology.Vhosts {
			if _, err := amqpside.NewRouter(&topology.Vhosts[i]); err != nil {
				t.Errorf("accepted, but cannot be routed: %v", err)
			}
		}
	})
}
