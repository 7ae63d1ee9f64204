//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// process is a run of the built binary.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
	// grown, if set, wakes a reader that cannot wait for its next poll.
	grown chan struct{}
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case w.grown <- struct{}{}:
	default:
	}
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func start(t testing.TB, args ...string) *process {
	t.Helper()
	return launch(t, exec.Command(binaryFor(args), args...))
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	p.stderr.grown = make(chan struct{}, 1)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.Env = append(p.cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code is read from ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "goroutine ") {
			t.Error("the binary raced or crashed")
		}
		if t.Failed() {
			t.Logf("%s:\n%s%s", cmd, tail(p.stdout.String()), tail(p.stderr.String()))
		}
	})
	return p
}

func tail(text string) string { return text[max(0, len(text)-4000):] }

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// awaitLog waits until the text has been logged n times.
func (p *process) awaitLog(text string, n int) {
	p.t.Helper()
	logged := func() bool { return strings.Count(p.stderr.String(), text) >= n }
	eventually(p.t, "the log line "+text, func() bool { return logged() || p.hasExited() })
	if !logged() {
		p.t.Fatalf("it exited without logging %q", text)
	}
}

// killAt kills the process as soon as it has logged the text n times. It
// reports false if the process ended before it had.
func (p *process) killAt(text string, n int) bool {
	p.t.Helper()
	logged := func() bool { return strings.Count(p.stderr.String(), text) >= n }
	deadline := time.After(patience)
	for !logged() && !p.hasExited() {
		select {
		case <-p.stderr.grown:
		case <-p.exited:
		case <-deadline:
			p.t.Fatalf("gave up waiting for %q to be logged %d times", text, n)
		}
	}
	p.kill()
	return logged()
}

// exitCode waits for the exit.
func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the process to exit", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

// expect waits for the exit, and checks the code and what the output mentions.
func (p *process) expect(code int, mentions ...string) *process {
	p.t.Helper()
	if got := p.exitCode(); got != code {
		p.t.Fatalf("%v: exit code %d, want %d", p.cmd.Args[1:], got, code)
	}
	for _, text := range mentions {
		if !strings.Contains(p.output(), text) {
			p.t.Fatalf("%v: the output does not mention %q", p.cmd.Args[1:], text)
		}
	}
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) signal(s os.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(s))
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.expect(0)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}
