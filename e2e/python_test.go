//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// python starts a script of testdata/clients, which drive clients that others wrote.
func (w *world) python(script string, args ...string) *process {
	w.t.Helper()
	interpreter := cmp.Or(os.Getenv("TOPICBRIDGE_PYTHON"), "/usr/bin/python3")
	const noBytecode = "-B"
	common := []string{noBytecode, filepath.Join("testdata", "clients", script), w.broker.VhostURL(w.vhost), w.sandbox.AMQPAddr()}
	return launch(w.t, exec.Command(interpreter, append(common, args...)...))
}

func TestTheDocumentedPythonDecodesHeaders(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/messages.md")
	check(t, err)
	_, snippet, _ := strings.Cut(string(page), "```python\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge()
	w.python("headers.py", snippet).expect(0)
}
