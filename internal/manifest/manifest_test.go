package manifest_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/manifest"
)

// resource writes a document of five lines, of which the fourth is the spec.
func resource(kind, name, spec string) string {
	if kind != "RabbitmqCluster" && !strings.Contains(spec, "rabbitmqClusterReference") {
		spec += ", rabbitmqClusterReference: {name: broker}"
	}
	return fmt.Sprintf("apiVersion: rabbitmq.com/v1beta1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n---\n", kind, name, spec)
}

// store writes a ConfigMap or a Secret of five lines.
func store(kind, name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s\n---\n", kind, name, data)
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func parse(text string) (*amqpside.Topology, error) {
	return manifest.Read([]manifest.File{{Name: "t.yaml", Text: []byte(text)}}, "")
}

func read(t *testing.T, text string) *amqpside.Topology {
	t.Helper()
	topology, err := parse(text)
	if err != nil {
		t.Fatalf("%v, reading\n%s", err, text)
	}
	return topology
}

func wantExport(t *testing.T, text, export string) {
	t.Helper()
	want, err := amqpside.ReadDefinitions(strings.NewReader(export), "")
	if err != nil {
		t.Fatal(err)
	}
	if got := read(t, text); !reflect.DeepEqual(got, want) {
		t.Errorf("%s\n got %+v\nwant %+v", text, got, want)
	}
}

func wantDoubt(t *testing.T, topology *amqpside.Topology, want string) {
	t.Helper()
	if len(topology.Doubts) != 1 || !strings.Contains(topology.Doubts[0].Text, want) {
		t.Errorf("the doubts are %q, want one with %q", topology.Doubts, want)
	}
}

var (
	jobs     = resource("Queue", "jobs", "name: jobs")
	jobsJSON = `{"queues": [{"name": "jobs", "vhost": "/"}]}`
)

func headersBinding(arguments string) string {
	return resource("Binding", "b", "source: amq.headers, destination: jobs, destinationType: queue, arguments: {"+arguments+"}")
}

func TestTheOperatorsDefaults(t *testing.T) {
	wantExport(t, resource("Binding", "b", "source: x, destination: jobs, destinationType: queue")+
		resource("Binding", "onward", "source: amq.topic, destination: x, routingKey: '#'")+
		jobs+resource("Exchange", "e", "name: x")+
		resource("Policy", "p", "name: p, pattern: '', definition: {max-length: 5}")+
		resource("OperatorPolicy", "p", "name: p, pattern: j, definition: {expires: 9}"), `{
	  "exchanges": [{"name": "x", "type": "direct", "durable": false}],
	  "queues": [{"name": "jobs", "durable": false}],
	  "bindings": [{"source": "x", "destination": "jobs", "routing_key": ""},
	    {"source": "amq.topic", "destination": "x", "destination_type": "exchange", "routing_key": "#"}],
	  "policies": [{"name": "p", "pattern": "", "apply-to": "all", "priority": 0, "definition": {"max-length": 5}}],
	  "operator_policies": [{"name": "p", "pattern": "j", "apply-to": "queues", "definition": {"expires": 9}}]}`)
}

func TestEveryKindIsRead(t *testing.T) {
	wantExport(t, resource("Queue", "a", "name: a, vhost: shop, durable: yes, deleteIfEmpty: true, deletionPolicy: retain")+
		resource("Queue", "b", "name: b, vhost: shop, type: classic, autoDelete: true, arguments: {x-queue-type: quorum}")+
		resource("Vhost", "v", "name: shop, defaultQueueType: quorum, tags: [t]")+
		resource("Exchange", "e", "name: x, vhost: shop, type: topic, durable: true, autoDelete: true, arguments: {alternate-exchange: 'y'}")+
		resource("Policy", "p", "name: p, vhost: shop, pattern: a, applyTo: streams, priority: 3, definition: {}")+
		resource("SuperStream", "s", "name: unused, vhost: shop, partitions: 2, routingKeys: [eu, us]")+
		resource("Shovel", "s", "name: s, vhost: shop, uriSecret: {name: ends}, srcQueue: b, destQueue: a, ackMode: on-confirm")+
		resource("Federation", "f", "name: f, vhost: shop, uriSecret: {name: ends}, exchange: far, maxHops: 2")+
		store("Secret", "ends", "stringData: {srcUri: 'amqp://far', destUri: 'amqp:///shop', uri: 'amqp://up'}")+
		resource("User", "u", "importCredentialsSecret: {name: login}, tags: [management]")+
		store("Secret", "login", "data: {username: "+encoded("ann")+"}")+
		resource("Permission", "p", "vhost: shop, userReference: {name: u}, permissions: {read: a, write: x}")+
		resource("TopicPermission", "p", "vhost: shop, user: ann, permissions: {exchange: x, write: '^{username}'}")+
		resource("RabbitmqCluster", "broker", "replicas: 3"), `{
	  "vhosts": [{"name": "shop", "default_queue_type": "quorum"}],
	  "exchanges": [{"name": "x", "vhost": "shop", "type": "topic", "durable": true, "auto_delete": true, "arguments": {"alternate-exchange": "y"}},
	    {"name": "s", "vhost": "shop", "type": "direct", "durable": true}],
	  "queues": [{"name": "a", "vhost": "shop", "type": "quorum", "durable": true},
	    {"name": "b", "vhost": "shop", "auto_delete": true, "arguments": {"x-queue-type": "classic"}},
	    {"name": "s-eu", "vhost": "shop", "durable": true, "arguments": {"x-queue-type": "stream"}},
	    {"name": "s-us", "vhost": "shop", "durable": true, "arguments": {"x-queue-type": "stream"}}],
	  "bindings": [{"source": "s", "vhost": "shop", "destination": "s-eu", "routing_key": "eu", "arguments": {"x-stream-partition-order": 0}},
	    {"source": "s", "vhost": "shop", "destination": "s-us", "routing_key": "us", "arguments": {"x-stream-partition-order": 1}}],
	  "policies": [{"name": "p", "vhost": "shop", "pattern": "a", "apply-to": "streams", "priority": 3}],
	  "parameters": [{"component": "federation-upstream", "vhost": "shop", "name": "f", "value": {"uri": "amqp://up", "exchange": "far", "max-hops": 2}},
	    {"component": "shovel", "vhost": "shop", "name": "s", "value": {"src-uri": "amqp://far", "src-queue": "b", "dest-uri": "amqp:///shop", "dest-queue": "a"}}],
	  "permissions": [{"user": "ann", "vhost": "shop", "read": "a", "write": "x"}],
	  "topic_permissions": [{"user": "ann", "vhost": "shop", "exchange": "x", "write": "^{username}"}]}`)
}

func TestASuperStreamAndItsOwnResourcesAreOne(t *testing.T) {
	v := read(t, resource("SuperStream", "s", "name: s")+resource("Exchange", "s-exchange", "name: s, type: direct, durable: true")+
		resource("Queue", "s-partition-2", "name: s-2, type: stream, durable: true")+
		resource("Binding", "s-binding-2", "source: s, destination: s-2, destinationType: queue, routingKey: '2', arguments: {x-stream-partition-order: 2}")).Vhosts[0]
	if len(v.Queues) != 3 || v.Queues[2].Name != "s-2" || len(v.Bindings) != 3 {
		t.Errorf("got %+v", v)
	}
}

func TestArgumentsHaveTheTypesThatReachRabbitMQ(t *testing.T) {
	for written, want := range map[string]any{
		"1": int64(1), "'1'": "1", "1.0": int64(1), "1.5": 1.5, "1e3": int64(1000), "010": int64(8), "0x10": int64(16), "1_000": int64(1000),
		"08": int64(8), "0b11": int64(3), "0o17": int64(15), "+1": int64(1), "-0x10": int64(-16), ".5": 0.5, "1.": int64(1), "1E3": int64(1000), "1_0.5": 10.5,
		"True": true, "false": false, `"true"`: "true", "'no'": "no", "!!str no": "no", "1.2.3": "1.2.3", "''": "", "12:30": "12:30",
		"[1, a]": []any{int64(1), "a"}, "{a: b}": amqpside.Table{"a": "b"},
	} {
		if got := read(t, headersBinding("h: "+written)).Vhosts[0].Bindings[0].Arguments["h"]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", written, got, want)
		}
	}
}

func TestWaysToWriteOneQueue(t *testing.T) {
	const item = `{"apiVersion": "rabbitmq.com\/v1beta1", "kind": "Queue", "metadata": {"name": "j", "uid": "1"}, "spec": {"name": "jobs"}, "status": {}}`
	for _, text := range []string{
		jobs + jobs,
		"---\n# Source: chart\n---\n" + strings.ReplaceAll(jobs, "\n", "\r\n") + "apiVersion: apps/v1\nkind: Deployment\nspec: {x: '{{ y }}'}\n---\nqueues: [a]\n",
		jobs + "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nspec: {weight: 1}\n",
		jobs + store("ConfigMap", "app", `data: {app.json: '{"port": 1}'}`) + store("Secret", "s", "data: {password: not base64}"),
		`{"apiVersion": "v1", "kind": "List", "items": [` + "\n\t" + item + "]}",
		"apiVersion: v1\nkind: List\nitems:\n- " + item,
		"[" + item + "]",
		item + "\n" + item + item + "\n",
		item + "\n---\n" + item,
		strings.Replace(item, `"uid"`, `"annotations": {"a\"": "\ud83d\ude80 \\ud83d `+"\x7f\u0085\u2028"+`"}, "uid"`, 1),
		jobs + "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {properties: {rabbitmqClusterReference: {}}}\n",
		jobs + store("ConfigMap", "c", `data: {rabbitmq.conf: "# load_definitions = /d\ndefault_queue_type = classic"}`),
		resource("RabbitmqCluster", "broker", "conf: load_definitions = /d") + store("ConfigMap", "c", "data: {d: '"+jobsJSON+"'}"),
		resource("Queue", "jobs", "<<: [{name: jobs, vhost: a}, {name: other}], vhost: /, arguments: null"),
		resource("Queue", "&name jobs", "name: *name"),
		store("ConfigMap", "c", "data: {definitions.json: '"+jobsJSON+"'}"),
		store("ConfigMap", "c", `data: {rabbit.json: '{"queues": [{"name": "jobs"}]}'}`),
		store("ConfigMap", "c", `data: {defs.json: '{"users": [{"password": "${PASSWORD}"}], "queues": [{"name": "jobs"}]}'}`),
		store("ConfigMap", "c", "binaryData: {any: "+encoded("\ufeff"+jobsJSON)+"}"),
		store("Secret", "s", "data: {load_definition.json: "+encoded(jobsJSON)+"}"),
		store("Secret", "s", "stringData: {d: '"+jobsJSON+"'}\ndata: {d: "+encoded(`{"vhosts": [{"name": "old"}]}`)+"}"),
	} {
		wantExport(t, text, jobsJSON)
	}
}

func TestWhatIsLeftOpenIsSaid(t *testing.T) {
	t.Run("an exchange declared elsewhere", func(t *testing.T) {
		topology := read(t, jobs+resource("Binding", "b", "source: x, destination: jobs, destinationType: queue"))
		wantDoubt(t, topology, `t.yaml:6: Binding "b" binds exchange "x", which the input does not declare`)
		if x, found := topology.Vhosts[0].Exchange("x"); !found || x.Modelled() {
			t.Errorf("got %+v", x)
		}
	})
	t.Run("one policy twice", func(t *testing.T) {
		topology := read(t, resource("Policy", "a", "name: p, pattern: a, definition: {}")+resource("Policy", "b", "name: p, pattern: b, definition: {}"))
		wantDoubt(t, topology, `Policy "b" is planned in place of Policy "a" at t.yaml:1`)
		if policies := topology.Vhosts[0].Policies; len(policies) != 1 || policies[0].Pattern != "b" {
			t.Errorf("got %+v", policies)
		}
	})
	t.Run("a shovel without its Secret", func(t *testing.T) {
		topology := read(t, resource("Shovel", "s", "name: s, uriSecret: {name: ends}, srcQueue: jobs, destQueue: jobs")+resource("Queue", "q", "name: jobs, vhost: a/b"))
		wantDoubt(t, topology, `its addresses in Secret "ends"`)
		if v := topology.Vhosts[1]; v.Shovelled["jobs"] != "s" {
			t.Errorf("got %+v", v)
		}
	})
	t.Run("a login", func(t *testing.T) {
		user, permission := resource("User", "u", "tags: []"), resource("Permission", "p", "vhost: /, userReference: {name: u}, permissions: {read: a}")
		wantDoubt(t, read(t, user+permission), `Permission "p" is left out`)
		wantExport(t, "status: {username: x7}\n"+user+permission, `{"permissions": [{"user": "x7", "read": "a"}]}`)
	})
	t.Run("a resource that failed", func(t *testing.T) {
		wantDoubt(t, read(t, "status: {conditions: [{type: Ready, status: 'False'}]}\n"+jobs), "could not apply it")
	})
	t.Run("definitions beside resources", func(t *testing.T) {
		topology := read(t, resource("Queue", "q", "name: more")+store("ConfigMap", "c", "data: {d: '"+jobsJSON+"'}"))
		wantDoubt(t, topology, "does not say which broker")
		if queues := topology.Vhosts[0].Queues; len(queues) != 2 {
			t.Errorf("got %+v", queues)
		}
	})
	t.Run("an application's own list", func(t *testing.T) {
		topology := read(t, jobs+store("ConfigMap", "c", `data: {app.json: '{"queues": [{"name": "sqs"}]}'}`))
		wantDoubt(t, topology, `ConfigMap "c" is left out`)
		if queues := topology.Vhosts[0].Queues; len(queues) != 1 {
			t.Errorf("got %+v", queues)
		}
	})
}

func TestSignsOfAnotherTopologyAreSaid(t *testing.T) {
	const wrapped = "{apiVersion: rabbitmq.com/v1beta1, kind: Binding, spec: {rabbitmqClusterReference: {name: broker}}}"
	for _, c := range []struct{ text, want string }{
		{jobs + "apiVersion: template.openshift.io/v1\nkind: Template\nobjects: [" + wrapped + "]", `t.yaml:6: Template "" is left out`},
		{jobs + "extraDeploy: ['" + wrapped + "']", "t.yaml:6: the document is left out"},
		{jobs + "apiVersion: ENC[a]\nkind: ENC[b]\nspec:\n  rabbitmqClusterReference:\n    name: ENC[c]", "t.yaml:6: the document is left out"},
		{jobs + resource("RabbitmqCluster", "broker", "rabbitmq: {additionalConfig: load_definitions = /d}"), `RabbitmqCluster "broker" refers to definitions`},
		{jobs + "kind: SealedSecret\nspec: {encryptedData: {load_definition.json: AgB}}", "refers to definitions"},
		{jobs + resource("RabbitmqCluster", "broker", "rabbitmq: {additionalConfig: default_queue_type = quorum}"), "sets default_queue_type"},
		{store("ConfigMap", "c", "data: {live.json: '"+jobsJSON+`', test.json: '{"queues": [{"name": "q", "vhost": "/"}]}'}`), `which broker loads its "test.json"`},
		{jobs + "apiVersion: rabbitmq.com/v1beta1\nkind: Binding\nspec:\n  source: amq.topic\n  routingKey: #\n  destination: amq.direct\n", "an empty routingKey"},
		{resource("Queue", "q", "name: q, type: quorum"), "unless it has durable: true"},
		{resource("Queue", "q, deletionTimestamp: 2024-01-02T03:04:05Z", "name: q"), "it is being deleted"},
	} {
		wantDoubt(t, read(t, c.text), c.want)
	}
}

func TestTwoEnvironmentsAreSaid(t *testing.T) {
	topology, err := manifest.Read([]manifest.File{{Name: "live/q.yaml", Text: []byte(jobs)}, {Name: "test/q.yaml", Text: []byte(jobs + headersBinding("a: b"))}}, "")
	if err != nil {
		t.Fatal(err)
	}
	wantDoubt(t, topology, `live/q.yaml:1: Queue "jobs" is also at test/q.yaml:1`)
}

func TestFaultsNameTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	inCluster := func(name, reference string) string {
		return resource("Queue", name, "name: "+name+", rabbitmqClusterReference: {"+reference+"}")
	}
	for _, c := range []struct{ text, want string }{
		{jobs + resource("Binding", "b", "source: x, routingkey: k"), `t.yaml:9: Binding "b": unknown field "spec.routingkey": did you mean "routingKey"?`},
		{"arguments: {}\n" + jobs, `t.yaml:1: Queue "jobs": unknown field "arguments"`},
		{inCluster("q", "name: broker, vhost: shop"), `unknown field "spec.rabbitmqClusterReference.vhost"`},
		{resource("Queue", "q", "durable: true"), `t.yaml:4: Queue "q": spec.name is missing`},
		{resource("Queue", "q", "name: 010"), "spec.name must be a string"},
		{resource("Queue", "q", "name: q, durable: 'yes'"), "spec.durable must be true or false"},
		{resource("Queue", "q", "name: q, type: Quorum"), `spec.type is "Quorum"`},
		{resource("Queue", "q", "name: q, arguments: [a]"), "spec.arguments must be a mapping"},
		{resource("Queue", "q", "name: a, name: b"), `"name" is given twice`},
		{resource("Queue", "q", "name: a, <<: {name: b}"), "put << first"},
		{resource("Exchange", "x", "name: x, type: topik"), `spec.type is "topik"`},
		{resource("Policy", "p", "name: p, definition: {}"), "spec.pattern is missing"},
		{resource("Policy", "p", "name: p, pattern: a, definition: {}, priority: 1.5"), "spec.priority must be a whole number"},
		{resource("Policy", "p", "name: p, pattern: (, definition: {}"), `t.yaml:1: Policy "p": in "policies": policy "p": cannot read the pattern`},
		{jobs + resource("Binding", "b", "source: amq.topic, destination: jobs"), "spec.destinationType is missing"},
		{resource("Binding", "b", "routingKey: *.new"), "t.yaml:4: not valid YAML: a value that starts with * needs quotes"},
		{resource("SuperStream", "s", "name: s, routingKeys: [a]"), "has 1 keys for 3 partitions"},
		{resource("SuperStream", "s", "name: s, partitions: 2000000000"), "must be from 1 to"},
		{headersBinding("country: NO"), "spec.arguments.country is NO, which kubectl reads as a boolean"},
		{headersBinding("n: 1"), "spec.arguments.n is a name that YAML may not read as a string"},
		{headersBinding("day: 2024-01-02"), "is a date"},
		{headersBinding("h: "), "has no value"},
		{headersBinding("id: 9007199254740993"), "cannot pass on exactly"},
		{headersBinding("x-match: every"), "x-match"},
		{resource("Queues", "q", "name: q"), `t.yaml:1: the kind "Queues" of rabbitmq.com is not known`},
		{strings.Replace(jobs, "rabbitmq.com", "rabbitmq.io", 1), `has the apiVersion "rabbitmq.io/v1beta1"`},
		{strings.Replace(jobs, "---\n", jobs, 1), `t.yaml:5: "apiVersion" is given twice`},
		{jobs + resource("Queue", "jobs", "durable: true"), `t.yaml:6: Queue "jobs" is also at t.yaml:1, with another spec`},
		{jobs + resource("Queue", "again", "name: jobs, durable: true"), `t.yaml:6: Queue "again" and Queue "jobs" at t.yaml:1 declare "jobs" in different ways`},
		{resource("Policy", "a", "name: p, pattern: a, definition: {alternate-exchange: x}") + resource("Policy", "b", "name: p, pattern: a, definition: {}"), "in different ways"},
		{jobs + inCluster("q", "name: other"), `t.yaml:6: Queue "q" is for RabbitmqCluster "other", but Queue "jobs" at t.yaml:1 is for RabbitmqCluster "broker"`},
		{jobs + inCluster("a", "name: broker, namespace: test") + inCluster("b", "name: broker, namespace: live"), "one broker at a time"},
		{jobs + inCluster("q", "connectionSecret: {name: broker}"), "one broker at a time"},
		{resource("Queue", "q", "name: {{ .Values.name }}"), `t.yaml:4: Queue "q": this is a template`},
		{resource("Queue", "q", "name: 'jobs-{{ .Values.env }}'"), "this is a template"},
		{resource("Queue", "q", "name: q, vhost: '${VHOST}'"), "this is a template"},
		{"{{- if .Values.on }}\n" + jobs + "{{- end }}\n", "t.yaml:1: this is a template"},
		{"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "kubectl kustomize"},
		{jobs + jobsJSON, "t.yaml:6: this is a definitions export"},
		{jobs + `{"policies": [{"name": "p"}]}`, "t.yaml:6: this is a definitions export"},
		{"{\"a\": \"\\ud83d\\ude80\"}\n\n{\"apiVersion\": \"rabbitmq.com/v1\", \"kind\": \"Queue\"}", `t.yaml:3: Queue "": spec.name is missing`},
		{jobs + "a:\n\tb: c\n", "t.yaml:7: not valid YAML: YAML is indented with spaces"},
		{bomb, "with its aliases written out"},
		{"a: &a [*a]", "an alias of itself"},
		{jobs + "#" + strings.Repeat(" ", manifest.MaxSize), "t.yaml: more YAML than the limit"},
		{store("ConfigMap", "c", "data:\n  definitions.json: |\n    {\"queues\": [\n    {},\n    ]}"), `t.yaml:8: ConfigMap "c": "definitions.json": not valid JSON`},
		{store("ConfigMap", "c", `data: {definitions.json: '{"queues": [{"name": "${NAME}"}]}'}`), "this is a template"},
		{store("ConfigMap", "a", "data: {d: '"+jobsJSON+"'}") + store("ConfigMap", "b", `data: {d: '{"queues": [{"name": "q", "vhost": "/"}]}'}`), `ConfigMap "b" has other definitions than ConfigMap "a"`},
		{store("Secret", "s", "data: {d: '"+jobsJSON+"'}"), "it is not base64"},
		{jobs + store("Secret", "s", "data: {definitions.json: 'ENC[AES256_GCM,data:x]'}"), "it is encrypted"},
	} {
		if _, err := parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.300s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestOtherManifestsAreNoTopology(t *testing.T) {
	if _, err := parse(store("ConfigMap", "c", "data: {a: b}")); !errors.Is(err, manifest.ErrNoTopology) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsShowNothingOfASecret(t *testing.T) {
	for _, data := range []string{
		"stringData: {password: *hunter2}",
		"stringData: {password: !hunter2{ }",
		"stringData: {hunter2: a, hunter2: b}",
		`stringData: {definitions.json: '{"queues": [{"name": "q", "durable": "hunter2"}]}'}`,
		"data: {definitions.json: " + encoded(`{"policies": [{"name": "hunter2"}]}`) + "}",
		"data: {definitions.json: hunter2}",
	} {
		if _, err := parse(store("Secret", "s", data)); err == nil || !strings.HasPrefix(err.Error(), "t.yaml:4: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(jobs + headersBinding("a: &a [1], b: *a") + resource("SuperStream", "s", "<<: {name: s}"))
	f.Add(store("Secret", "s", "stringData: {d: '"+jobsJSON+"'}") + resource("Shovel", "s", "name: s, uriSecret: {name: s}"))
	f.Fuzz(func(t *testing.T, text string) {
		topology, err := parse(text)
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
