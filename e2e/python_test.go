//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// python starts a script of testdata/clients, which drive clients that others wrote.
func (w *world) python(script string, args ...string) *process {
	w.t.Helper()
	return launch(w.t, w.pythonCommand(script, args...))
}

func (w *world) pythonCommand(script string, args ...string) *exec.Cmd {
	w.t.Helper()
	const noBytecode = "-B"
	common := []string{noBytecode, filepath.Join("testdata", "clients", script), w.broker.VhostURL(w.vhost), w.sandbox.AMQPAddr()}
	return exec.Command(need.Python(w.t), append(common, args...)...)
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

func TestCeleryKeepsItsProducerAndResultsWhileItsWorkerMoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.rules = "replies = true"
	worker := w.python("celery_app.py", "worker")
	cmd := w.pythonCommand("celery_app.py", "producer")
	calls, err := cmd.StdinPipe()
	check(t, err)
	producer := launch(t, cmd)
	call := func(x, y int) {
		_, err := fmt.Fprintln(calls, x, y)
		check(t, err)
		producer.awaitLog(fmt.Sprintln("sent", x, y), 1)
	}
	worker.awaitLog("ready.", 1)
	w.bridge()
	call(1, 2)
	producer.awaitLog("1 + 2 = 3\n", 1)

	worker.stop()
	call(3, 4) // it waits on RabbitMQ while nobody serves the queue
	w.cutover(`queue "celery" { mode = "drain" }`).expect(0)
	w.python("proton_server.py", "celery", "celery")
	producer.awaitLog("3 + 4 = 7\n", 1)
	call(5, 6)
	producer.awaitLog("5 + 6 = 11\n", 1)

	check(t, calls.Close())
	producer.expect(0)
	w.assertNothingParked()
}

func TestPikaAndProtonCallEachOtherAcrossTheBridge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "moved", "moved", nil)
	w.bind("amq.direct", "stays", "stays", nil)
	w.rules = "replies = true"
	w.bridge()
	w.cutover(`queue "moved" { mode = "drain" }`).expect(0)
	w.python("proton_server.py", "upper", "moved")
	w.python("pika_server.py", "stays")

	direct, temporary := w.python("pika_caller.py", "moved"), w.python("proton_caller.py", "queue://stays")
	direct.expect(0)
	temporary.expect(0)
}
