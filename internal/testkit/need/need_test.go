package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	envIsChild = "NEED_TEST_CHILD"
	needyTests = 6
)

// runOnBareMachine runs tests that each need something, in a process whose PATH has little more
// than Go. It returns their output and the summary.
func runOnBareMachine(t *testing.T, require string) (output, summary string, passed bool) {
	if os.Getenv(envIsChild) != "" {
		t.Run("page", func(t *testing.T) { Chromium(t) })
		t.Run("other page", func(t *testing.T) { Chromium(t) })
		t.Run("rules", func(t *testing.T) { Promtool(t) })
		t.Run("clients", func(t *testing.T) { Python(t) })
		t.Run("upgrade", func(t *testing.T) { Release(t) })
		t.Run("advice", func(t *testing.T) { Programs(t, "go", "curl") })
		t.Run("present", func(t *testing.T) { Programs(t, "go") })
		t.SkipNow()
	}

	home := t.TempDir()
	for _, name := range []string{"go", "dirname", "uname"} {
		path, err := exec.LookPath(name)
		check(t, err)
		check(t, os.Symlink(path, filepath.Join(home, name)))
	}
	notes, err := os.Create(filepath.Join(home, "notes"))
	check(t, err)
	defer notes.Close()

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), envIsChild+"=1", EnvRequire+"="+require, EnvNotes+"="+notes.Name(),
		"PATH="+home, "XDG_CACHE_HOME="+home, "TOPICBRIDGE_CHROMIUM=", "TOPICBRIDGE_PYTHON=python3")
	if runtime.GOOS == "darwin" {
		child.Env = append(child.Env, "HOME="+home) // The cache is below it.
	}
	printed, failure := child.CombinedOutput()
	if !strings.Contains(string(printed), "--- PASS: "+t.Name()+"/present") {
		t.Errorf("the test that lacks nothing did not pass:\n%s", printed)
	}
	summary, err = Summary(notes)
	check(t, err)
	return string(printed), summary, failure == nil
}

func TestSkips(t *testing.T) {
	output, summary, passed := runOnBareMachine(t, "")
	if !passed || strings.Count(output, "--- SKIP: TestSkips/") != needyTests {
		t.Errorf("want a pass with %d tests skipped:\n%s", needyTests, output)
	}
	const want = `Left out on this machine:
- Without Chromium: 2 tests.
  Install Debian's chromium, or set TOPICBRIDGE_CHROMIUM to Chromium or Chrome.
- Without curl: TestSkips/advice.
  Install it, or put it on PATH.
- Without promtool: TestSkips/rules.
  Put it on PATH, or run scripts/install-promtool.sh, which needs no root.
- Without Python's Proton, pika and Celery: TestSkips/clients.
  Install Debian's python3-qpid-proton, python3-pika and python3-celery, or set TOPICBRIDGE_PYTHON.
- Without the last release: TestSkips/upgrade.
  Install git and use a full clone, or run git fetch --unshallow.
`
	if summary != want {
		t.Errorf("got:\n%s\nwant:\n%s", summary, want)
	}
}

func TestFailsWhenEverythingIsRequired(t *testing.T) {
	output, summary, passed := runOnBareMachine(t, "1")
	if passed || strings.Count(output, EnvRequire+" is set") != needyTests {
		t.Errorf("want %d tests to fail for what they lack:\n%s", needyTests, output)
	}
	if summary != "" {
		t.Errorf("a failure is listed as left out:\n%s", summary)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
