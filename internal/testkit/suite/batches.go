package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	module = "github.com/topicbridge/topicbridge/"
	// oracles is a module of its own, so "./..." does not reach it.
	oracles = "./e2e/oracles"
)

// exhaustive packages try thousands of cases, which the race detector makes several times slower.
// The e2e package runs their code under it.
var exhaustive = []string{
	module + "internal/analysis/prover",
	module + "internal/check/reconcile",
	module + "internal/target/solace/assumptions",
}

// batch is one run of go test.
type batch struct {
	name     string
	dir      string
	race     bool
	packages []string
}

func (b batch) arguments(flags []string) []string {
	return slices.Concat([]string{"test", "-C", b.dir, fmt.Sprint("-race=", b.race)}, flags, b.packages)
}

// batchesOf sorts the packages that match into batches. No pattern stands for all of them.
func batchesOf(patterns []string, race bool) ([]batch, error) {
	if len(patterns) == 0 {
		patterns = []string{"./...", oracles}
	}
	product := batch{name: "the product and its end-to-end tests", dir: ".", race: race}
	slow := batch{name: "the exhaustive packages", dir: "."}
	separate := batch{name: "the oracles", dir: oracles}
	for _, pattern := range patterns {
		if pattern == oracles {
			separate.packages = []string{"./..."}
			continue
		}
		packages, err := list(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range packages {
			if slices.Contains(exhaustive, name) {
				slow.packages = append(slow.packages, name)
			} else {
				product.packages = append(product.packages, name)
			}
		}
	}
	isEmpty := func(b batch) bool { return len(b.packages) == 0 }
	return slices.DeleteFunc([]batch{product, slow, separate}, isEmpty), nil
}

// list returns the import paths of the packages that match, of which there must be some.
func list(pattern string) ([]string, error) {
	cmd := exec.Command("go", "list", "-find", "-tags=e2e", pattern)
	cmd.Stderr = os.Stderr
	listing, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list %s: %w", pattern, err)
	}
	if len(listing) == 0 {
		return nil, fmt.Errorf("no package matches %s", pattern)
	}
	return strings.Fields(string(listing)), nil
}
