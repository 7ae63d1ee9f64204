//go:build !(linux || darwin || freebsd)

package devbroker

import (
	"errors"
	"os"
	"os/exec"
)

// Nodes need a POSIX shell, process groups and flock. Elsewhere, only a broker named by the
// environment can be used.
const canRunNodes = false

func joinGroup(*exec.Cmd, int) {}

func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }
