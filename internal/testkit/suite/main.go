// Command suite is "make test". It runs the tests that this machine can run, and ends by saying
// what it left out. Its arguments are package patterns; without any it tests everything.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// timeout only ends a package that hangs. The longest takes ten minutes on two idle cores.
const timeout = "2h"

func main() {
	run := flag.String("run", "", "run only the tests that match this regular expression")
	parallel := flag.Int("parallel", 4, "how many tests of a package run at once")
	flag.Parse()

	// "make lint" runs go vet.
	flags := []string{"-tags=e2e", "-count=1", "-vet=off", "-timeout=" + timeout, "-parallel=" + strconv.Itoa(*parallel), "-run=" + *run}
	if err := testAndSummarize(flags, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func testAndSummarize(flags, patterns []string) error {
	notes, err := os.CreateTemp("", "topicbridge-left-out-")
	if err != nil {
		return err
	}
	defer os.Remove(notes.Name())
	defer notes.Close()
	if err := os.Setenv(need.EnvNotes, notes.Name()); err != nil {
		return err
	}

	failure := test(flags, patterns)
	if failure == nil {
		fmt.Println("\nEvery test that ran has passed.")
	}
	summary, err := need.Summary(notes)
	fmt.Print(summary)
	return errors.Join(failure, err)
}

// test goes on after a batch has failed, so that one run shows every failure.
func test(flags, patterns []string) error {
	race, err := useRaceDetector()
	if err != nil {
		return err
	}
	batches, err := batchesOf(patterns, race)
	if err != nil {
		return err
	}
	var failures []error
	for _, b := range batches {
		fmt.Println("Testing", b.name)
		cmd := exec.Command("go", b.arguments(flags)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			failures = append(failures, fmt.Errorf("FAIL: %s: %w", b.name, err))
		}
	}
	return errors.Join(failures...)
}
