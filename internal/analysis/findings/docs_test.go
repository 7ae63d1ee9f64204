package findings

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list of codes in the docs")

func TestEveryCodeIsDocumented(t *testing.T) {
	const path, heading = "../../../docs/findings.md", "## Codes\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(page), heading)
	want += heading
	for _, k := range slices.SortedFunc(slices.Values(Catalog), func(a, b *Kind) int { return strings.Compare(a.Code, b.Code) }) {
		want += fmt.Sprintf("\n### %s\n\n*%s.* %s %s\n\n**Fix:** %s\n", k.Code, k.Severity, k.When, k.Consequence, k.Fix)
	}
	if *update {
		page, err = []byte(want), os.WriteFile(path, []byte(want), 0o644)
	}
	if err != nil || string(page) != want {
		t.Errorf("%s is out of date (%v): run this test with -update", path, err)
	}
}
