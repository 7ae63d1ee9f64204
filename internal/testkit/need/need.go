// Package need finds what tests need beyond Go and one RabbitMQ.
//
// A test that lacks something is skipped, and noted for the [Summary] that ends "make test".
// If [EnvRequire] is set, as it is in CI, the test fails instead.
package need

import (
	"fmt"
	"os"
	"testing"
)

const (
	// EnvRequire names the variable that, unless empty, makes it a failure to lack anything.
	EnvRequire = "TOPICBRIDGE_REQUIRE_TOOLS"
	// EnvNotes names the variable with the path of the file that collects what was left out.
	// It is a file because each package's tests are a process of their own.
	EnvNotes = "TOPICBRIDGE_LEFT_OUT"
)

// Thing is something that a machine may lack.
type Thing struct {
	// Name completes "without".
	Name string
	// Advice is a sentence that says how to add it.
	Advice string
}

// Missing ends a test that cannot go on without the thing.
func (thing Thing) Missing(t testing.TB, cause error) {
	t.Helper()
	if err := thing.LeaveOut(t.Name()); err != nil {
		t.Fatalf("%v\n%v", err, cause)
	}
	t.Skipf("needs %s. %s\n%v", thing.Name, thing.Advice, cause)
}

// LeaveOut notes that a part of the suite does not run for lack of the thing.
// It returns an error if everything is required.
func (thing Thing) LeaveOut(part string) error {
	if os.Getenv(EnvRequire) != "" {
		return fmt.Errorf("%s is set, and %s needs %s. %s", EnvRequire, part, thing.Name, thing.Advice)
	}
	path := os.Getenv(EnvNotes)
	if path == "" {
		return nil
	}
	return note{Thing: thing, Part: part}.appendTo(path)
}
