package main

import (
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

func TestEveryPackageIsInOneBatch(t *testing.T) {
	t.Chdir("../../..")
	all, err := list("./...")
	if err != nil {
		t.Fatal(err)
	}
	batches, err := batchesOf(nil, true)
	if err != nil || len(batches) != 3 {
		t.Fatalf("got %v, %v", batches, err)
	}
	product, slow, separate := batches[0], batches[1], batches[2]
	if !product.race || !slices.Contains(product.packages, module+"e2e") {
		t.Errorf("the end-to-end tests do not run under the race detector: %v", product)
	}
	if !slices.Equal(slow.packages, exhaustive) || separate.dir != oracles {
		t.Errorf("the other batches are %v and %v", slow, separate)
	}
	if got := len(product.packages) + len(slow.packages); got != len(all) {
		t.Errorf("the batches have %d of %d packages", got, len(all))
	}
}

func TestAPatternThatMatchesNothingIsNoPass(t *testing.T) {
	if batches, err := batchesOf([]string{module + "nothing/..."}, false); err == nil {
		t.Errorf("got %v", batches)
	}
}

func TestAMissingRaceDetectorIsLeftOutUnlessRequired(t *testing.T) {
	t.Setenv("GOARCH", "386") // No system has the detector for it, whatever compilers it has.
	t.Setenv("CGO_ENABLED", "1")
	t.Setenv(need.EnvNotes, "")
	for _, required := range []string{"", "1"} {
		t.Setenv(need.EnvRequire, required)
		race, err := useRaceDetector()
		if race || (err != nil) != (required != "") {
			t.Errorf("%s=%s: got %v, %v", need.EnvRequire, required, race, err)
		}
	}
}
