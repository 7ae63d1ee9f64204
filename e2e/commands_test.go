//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// These run the binary's commands with a world's config, as its operators do.

func (w *world) command(args ...string) *exec.Cmd {
	w.t.Helper()
	return exec.Command(cmp.Or(w.program, binaryFor(args)), append(args, "-c", w.configFile())...)
}

func (w *world) cli(args ...string) *process {
	w.t.Helper()
	return launch(w.t, w.command(args...))
}

// ask runs a command up to its question, and returns a way to say yes.
func (w *world) ask(args ...string) (p *process, agree func()) {
	w.t.Helper()
	cmd := w.command(args...)
	keyboard, err := cmd.StdinPipe()
	check(w.t, err)
	p = launch(w.t, cmd)
	p.awaitLog("[y/N]", 1)
	return p, func() {
		_, err := fmt.Fprintln(keyboard, "y")
		check(w.t, err)
	}
}

// reload gives a running bridge the world's config as it is now.
func (w *world) reload(bridge *process) {
	w.t.Helper()
	const done = "msg=reloaded"
	before := strings.Count(bridge.stderr.String(), done)
	w.hangUp(bridge)
	bridge.awaitLog(done, before+1)
}

// hangUp is reload without waiting for the bridge's answer.
func (w *world) hangUp(bridge *process) {
	w.t.Helper()
	path := bridge.cmd.Args[len(bridge.cmd.Args)-1]
	check(w.t, os.WriteFile(path, []byte(w.configText()), 0o600))
	bridge.signal(syscall.SIGHUP)
}

// bridge provisions the target and returns once the bridge is consuming.
func (w *world) bridge(args ...string) *process {
	w.t.Helper()
	p := w.cli(append([]string{"run", "--apply"}, args...)...)
	p.awaitLog("msg=bridging", 1)
	return p
}

func inMode(queue, mode string) string { return fmt.Sprintf("queue %q { mode = %q }\n", queue, mode) }

// startMove starts a cutover, and leaves the world's own config as it is.
func (w *world) startMove(queue, mode string, flags ...string) *process {
	w.t.Helper()
	args := append([]string{"cutover", "--yes", "--quiet", "50ms"}, flags...)
	return w.with(w.rules + "\n" + inMode(queue, mode)).cli(args...)
}

// move cuts a queue over, and puts its new mode in the world's config.
func (w *world) move(queue, mode string) {
	w.t.Helper()
	w.startMove(queue, mode).expect(0)
	w.rules += "\n" + inMode(queue, mode)
}
