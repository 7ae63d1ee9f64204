// Package internal has no code. Its test holds the module's packages to their layers.
package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/topicbridge/topicbridge/"

// layers lists the product's packages from the bottom up. A package may import its own
// entry's and those of earlier layers. An entry also covers what is below its directory.
var layers = [][]string{
	{"internal/prose", "internal/reach", "internal/shell", "internal/textline"},
	{"selector", "internal/sections", "internal/checkup", "internal/coalesce", "internal/edges", "internal/fanout", "internal/hcltext", "internal/recent", "internal/memory", "internal/retry", "internal/report/term", "internal/report/junit"},
	{"internal/goamqp", "internal/deaths", "internal/dial", "internal/httpapi", "internal/random"},
	{"amqpside", "topicside", "internal/sandbox"},
	{"internal/frameworks", "internal/manifest"},
	{"mapper", "internal/relay", "internal/unconvertible"},
	{"internal/config", "internal/analysis"},
	{"internal/estate", "internal/locate"},
	{"internal/target"},
	{"internal/journal", "internal/report", "internal/starter", "internal/target/solace"},
	{"internal/bridge"},
	{"internal/migration", "internal/check"},
	{"cmd"},
}

// onlyFor names the packages that few may import.
var onlyFor = map[string][]string{
	"internal/sandbox":               {"cmd", "internal/sandbox"},
	"internal/target/solace":         {"cmd", "internal/target/solace"},
	"topicside/amqp10":               {"cmd", "internal/config", "internal/target/solace"},
	"github.com/Azure/go-amqp":       {"topicside/amqp10", "internal/goamqp", "internal/unconvertible"},
	"github.com/rabbitmq/amqp091-go": {"amqpside/tap"},
}

// pure packages depend on no broker's client, even through others.
var (
	pure    = []string{"amqpside", "topicside", "mapper", "selector", "internal/frameworks", "internal/relay", "internal/analysis/prover"}
	clients = []string{"github.com/Azure/go-amqp", "github.com/rabbitmq/amqp091-go", "net/http"}
)

func within(name string, directories ...string) bool {
	return slices.ContainsFunc(directories, func(directory string) bool { return strings.HasPrefix(name+"/", directory+"/") })
}

// place returns the layer and entry that fit a package most closely.
func place(name string) (layer int, entry string) {
	for i, entries := range layers {
		for _, candidate := range entries {
			if within(name, candidate) && len(candidate) > len(entry) {
				layer, entry = i, candidate
			}
		}
	}
	return layer, entry
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, ";")
		name := strings.TrimPrefix(fields[0], module)
		if name == "internal" || within(name, "e2e", "internal/testkit") {
			continue
		}
		checked++
		for _, imported := range strings.Fields(fields[1]) {
			checkImport(t, name, imported)
		}
		for _, dependency := range strings.Fields(fields[2]) {
			if slices.Contains(pure, name) && slices.Contains(clients, dependency) {
				t.Errorf("%s depends on %s", name, dependency)
			}
		}
	}
	if checked < 30 {
		t.Errorf("only %d packages were listed", checked)
	}
}

func checkImport(t *testing.T, name, imported string) {
	imported, ours := strings.CutPrefix(imported, module)
	for guarded, allowed := range onlyFor {
		if within(imported, guarded) && !within(name, allowed...) {
			t.Errorf("%s imports %s, which only %v may", name, imported, allowed)
		}
	}
	if !ours {
		return
	}
	layer, entry := place(name)
	below, importedEntry := place(imported)
	if entry == "" || importedEntry == "" || below >= layer && importedEntry != entry {
		t.Errorf("%s imports %s, which is not in a layer below it", name, imported)
	}
}
