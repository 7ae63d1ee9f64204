package estate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/manifest"
)

func errorOf(path, stdin string, vhosts ...string) error {
	_, err := readDefinitions(config.Source{Definitions: path, Vhosts: vhosts}, strings.NewReader(stdin))
	return err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOtherFormsGetOneMessage(t *testing.T) {
	for name, text := range map[string]string{
		"a template":      `{"queues": [{"name": "jobs", "arguments": {"x-message-ttl": ${ttl}}}]}`,
		"Terraform":       "resource \"rabbitmq_queue\" \"jobs\" {\n  name = \"jobs\"\n}\n",
		"list_bindings":   "Listing bindings for vhost /...\nwork\texchange\tjobs\tqueue\tk\t[]\n",
		"Erlang's binary": "\x83t\x00\x00\x00\x01w\x06queuesj",
		"Erlang's text":   `#{queues => [#{<<"name">> => <<"jobs">>}]}.`,
		"an archive":      "\x1f\x8b\x08\x00",
		"a list":          `[{"name": "jobs", "vhost": "/"}]`,
		"other JSON":      `{"name": "package"}`,
		"Helm's values":   "extraSecrets:\n  d: |\n    {\"queues\": []}\n",
		"nothing":         " \n",
		"a Helm template": "{{- if .Values.on }}\napiVersion: v1\n{{- end }}\n",
		"a Deployment":    "apiVersion: apps/v1\nkind: Deployment\n",
	} {
		if err := errorOf("-", text); !errors.Is(err, errForm) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if err := errorOf(t.TempDir(), ""); !errors.Is(err, errForm) {
		t.Errorf("an empty folder: got %v", err)
	}
}

func TestASlipKeepsItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\"queues\": [\n{\"name\": \"q\"},\n]}":               "standard input:3: not valid JSON: invalid character ']'",
		"{'queues': []}":                                       "standard input:1: not valid JSON",
		"{\"queues\": [\n{\"name\": 7}]}":                      `standard input:2: in "queues"`,
		"{\"queues\": [\n{\"name\": \"caf\xe9\"}]}":            "standard input:2: not valid UTF-8",
		"apiVersion: v1\nkind: ConfigMap\n# caf\xe9\n":         "standard input:3: not valid UTF-8",
		"apiVersion: v1\nkind: ConfigMap\n  data: {}\n":        "standard input:3: not valid YAML",
		"{\"queues\": [{\"arguments\": {\"apiVersion\": 1}}]}": `a queue has no "name"`,
	} {
		wantError(t, errorOf("-", text), want)
	}
}

func TestAnExportMayMentionAPIVersion(t *testing.T) {
	const export = `{"apiVersion": "v1", "bindings": [{"source": "x", "destination": "q", "arguments": {"apiVersion": "v1", "kind": "List"}}]`
	if err := errorOf("-", export+"}"); err != nil {
		t.Error(err)
	}
	wantError(t, errorOf("-", export+",}"), "not valid JSON")
}

func TestLinksInAFolder(t *testing.T) {
	folder := t.TempDir()
	const queue = "apiVersion: rabbitmq.com/v1beta1\nkind: Queue\nmetadata: {name: jobs}\nspec: {name: jobs}\n"
	in := func(name string) string { return filepath.Join(folder, name) }
	// As a ConfigMap is mounted, with a second link to a folder and one that leads in a circle.
	if err := errors.Join(os.MkdirAll(in("..2024/team"), 0o700), os.WriteFile(in("..2024/team/q.yaml"), []byte(queue), 0o600),
		os.Symlink("..2024", in("..data")), os.Symlink("..data/team", in("team")), os.Symlink("team", in("current")), os.Symlink(".", in("self"))); err != nil {
		t.Fatal(err)
	}
	topology, err := readDefinitions(config.Source{Definitions: folder}, nil)
	if err != nil || len(topology.Vhosts[0].Queues) != 1 || len(topology.Doubts) > 0 {
		t.Errorf("got %+v, %v", topology, err)
	}
}

func TestAURLInPlaceOfAFileShowsNoPassword(t *testing.T) {
	for _, path := range []string{"http://ann:hunter2@host", "conf/amqps:/ann:hunter2@host", "ann:hunter2@host:15672", "ann:a@hunter2/b@host", "https://host/?token=hunter2"} {
		if err := errorOf(path, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestLimits(t *testing.T) {
	folder := t.TempDir()
	write := func(name string, size int64) string {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	wantError(t, errorOf(write("export", maxFileSize+1), ""), "export: larger than the limit of 64 MiB")
	write("a.yaml", manifest.MaxSize/2)
	write("b.yaml", manifest.MaxSize/2+1)
	wantError(t, errorOf(folder, ""), "b.yaml: with this file there is more YAML than the limit")
	wantError(t, errorOf("-", `{"queues": [`+strings.Repeat("{},", maxObjects)+"]}"), "objects and lists")
	wantError(t, errorOf("-", `{"queues": [`+strings.Repeat("0,", maxValues+1)+"]}"), "JSON values")
	wantError(t, errorOf("-", `{"queues": [{"name": "`+strings.Repeat("q", maxNames)+`"}]}`), "bytes of names")

	var export strings.Builder
	export.WriteString(`{"queues": [{"name": "q", "vhost": "small"}`)
	for i := range maxQueues {
		fmt.Fprintf(&export, `,{"name": "%d"}`, i)
	}
	export.WriteString("]}")
	wantError(t, errorOf("-", export.String()), "50001 queues are more than the limit of 50000")
	if err := errorOf("-", export.String(), "small", "other"); err != nil {
		t.Errorf("a small vhost of a large export: %v", err)
	}
}
