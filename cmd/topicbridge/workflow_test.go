package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

func TestTheExampleWorkflowComparesWithTheBaseBranch(t *testing.T) {
	need.Programs(t, "git", "bash")
	workflow, err := os.ReadFile("../../configs/ci-workflow.yml")
	if err != nil {
		t.Fatal(err)
	}
	step := regexp.MustCompile(`(?s)DEFINITIONS: (\S+).*run: ([^\n]*--against[^\n]*)\n +shell: bash`).FindStringSubmatch(string(workflow))
	if step == nil {
		t.Fatal("the workflow has no such step")
	}
	source, err := filepath.Abs("../../" + step[1])
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		edit, summary string
		code          int
	}{
		{`s/america.#/america.#.#/`, "Routing check: PASS", 0},
		{`s/america.#/america.*/`, "Queue `america`: loses", 2},
	} {
		const commits = `git init -q; mkdir -p "$(dirname "$DEFINITIONS")"
			commit() { git add .; git -c user.name=test -c user.email=test@example.com commit -qm change; }
			cp "$SOURCE" "$DEFINITIONS"; commit
			sed "$EDIT" "$SOURCE" > "$DEFINITIONS"; commit
		`
		job := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", commits+step[2]) // as GitHub runs `shell: bash`
		job.Dir = t.TempDir()
		job.Env = []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "DEFINITIONS=" + step[1], "GITHUB_STEP_SUMMARY=summary.md", "SOURCE=" + source, "EDIT=" + c.edit}
		output, _ := job.CombinedOutput()
		summary, _ := os.ReadFile(filepath.Join(job.Dir, "summary.md"))
		if code := job.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(summary), c.summary) {
			t.Errorf("%s: exit code %d, want %d and %q in the summary:\n%s", c.edit, code, c.code, c.summary, output)
		}
	}
}
