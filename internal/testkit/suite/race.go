package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

var compiler = need.Thing{Name: "a C compiler", Advice: "Install Debian's gcc and libc6-dev, or set CC, and leave CGO_ENABLED unset."}

// useRaceDetector reports whether a program can be built and run with it. On Linux that takes a C
// compiler. Binaries that tests build have the detector only if the tests have.
func useRaceDetector() (bool, error) {
	complaint, err := exec.Command("go", "run", "-race", module+"internal/testkit/suite/testdata/empty").CombinedOutput()
	if err == nil {
		return true, nil
	}
	fmt.Printf("The race detector does not work here: %s", complaint)
	if err := compiler.LeaveOut("the race detector"); err != nil {
		return false, err
	}
	// A compiler without the C library's headers would also fail every package that imports net.
	return false, os.Setenv("CGO_ENABLED", "0")
}
