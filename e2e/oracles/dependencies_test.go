package oracles

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const productRoot = "../.."

func TestTheProductDoesNotDependOnItsOracles(t *testing.T) {
	const nats = "github.com/nats-io/"
	if !strings.Contains(dependencies(t, ".", "-test", "."), nats) {
		t.Fatalf("the listing does not show %s even for the oracles", nats)
	}
	linked := dependencies(t, productRoot, "./cmd/topicbridge")
	for _, unwanted := range []string{nats, "/e2e/", "/internal/testkit/"} {
		if strings.Contains(linked, unwanted) {
			t.Errorf("the binary links a package with %s in its path", unwanted)
		}
	}
	required, err := os.ReadFile(productRoot + "/go.mod")
	check(t, err)
	if strings.Contains(string(required), nats) {
		t.Errorf("the product's go.mod requires a module of %s", nats)
	}
}

func dependencies(t *testing.T, dir string, args ...string) string {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-deps"}, args...)...)
	list.Dir = dir
	listing, err := list.Output()
	check(t, err)
	return string(listing)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
