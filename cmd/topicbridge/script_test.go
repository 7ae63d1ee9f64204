package main

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"topicbridge": main}) }

func TestScripts(t *testing.T) {
	configs, err := filepath.Abs("../../configs")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CONFIGS", configs)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "definitions": definitions, "sandbox": startSandbox,
		},
	})
}

// exits CODE ARG... runs topicbridge and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("topicbridge", args[1:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// definitions NAME.topo writes NAME.json from topotest's notation.
func definitions(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(strings.TrimSuffix(args[0], ".topo") + ".json")
	ts.Check(os.WriteFile(path, []byte(topotest.Definitions(ts.ReadFile(args[0]))), 0o600))
}

// sandbox starts one and sets $AMQP and $SEMP to its URLs.
func startSandbox(ts *testscript.TestScript, _ bool, _ []string) {
	s, err := sandbox.Start(sandbox.Options{})
	ts.Check(err)
	ts.Defer(func() { ts.Check(s.Close()) })
	ts.Setenv("AMQP", "amqp://"+s.AMQPAddr())
	ts.Setenv("SEMP", "http://admin:hunter2@"+s.SEMPAddr())
}
