package need

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	chromium = Thing{"Chromium", "Install Debian's chromium, or set TOPICBRIDGE_CHROMIUM to Chromium or Chrome."}
	promtool = Thing{"promtool", "Put it on PATH, or run scripts/install-promtool.sh, which needs no root."}
	history  = Thing{"the last release", "Install git and use a full clone, or run git fetch --unshallow."}
	python   = Thing{
		"Python's Proton, pika and Celery",
		"Install Debian's python3-qpid-proton, python3-pika and python3-celery, or set TOPICBRIDGE_PYTHON.",
	}
)

// Programs ends the test unless all of them are on PATH.
func Programs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		Thing{name, "Install it, or put it on PATH."}.firstOf(t, name)
	}
}

// Chromium returns the path of a browser.
func Chromium(t testing.TB) string {
	t.Helper()
	return chromium.firstOf(t, cmp.Or(os.Getenv("TOPICBRIDGE_CHROMIUM"), "chromium"))
}

// Promtool returns the path of Prometheus's checker.
func Promtool(t testing.TB) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // Without one, PATH may still have it.
	return promtool.firstOf(t, "promtool", filepath.Join(cache, "topicbridge", "promtool"))
}

// firstOf returns the path of the first of the programs that exists.
func (thing Thing) firstOf(t testing.TB, programs ...string) string {
	t.Helper()
	var causes []error
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err == nil {
			return path
		}
		causes = append(causes, err)
	}
	thing.Missing(t, errors.Join(causes...))
	return ""
}

// Python returns an interpreter that has Qpid Proton, pika and Celery.
func Python(t testing.TB) string {
	t.Helper()
	interpreter, err := findPython()
	if err != nil {
		python.Missing(t, err)
	}
	return interpreter
}

var findPython = sync.OnceValues(func() (string, error) {
	// Debian's packages serve only Debian's own interpreter, which need not be the first on PATH.
	interpreter := cmp.Or(os.Getenv("TOPICBRIDGE_PYTHON"), "/usr/bin/python3")
	_, err := output(interpreter, "-B", "-c", "import proton, pika, celery")
	return interpreter, err
})

// Release returns the binary of the last release, which is built from the repository's history.
func Release(t testing.TB) string {
	t.Helper()
	const noHistory = 3 // the script's exit status
	dir, err := buildRelease()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noHistory {
		history.Missing(t, err)
	}
	if err != nil {
		t.Fatalf("build the last release: %v", err)
	}
	return filepath.Join(dir, "topicbridge")
}

var buildRelease = sync.OnceValues(func() (dir string, err error) {
	root, err := output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/topicbridge/topicbridge")
	if err != nil {
		return "", err
	}
	return output("/bin/sh", filepath.Join(root, "scripts", "release.sh"))
})

// output returns the line that a program prints, or an error with its complaint.
func output(program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaint
	line, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, &complaint)
	}
	return strings.TrimSpace(string(line)), nil
}
