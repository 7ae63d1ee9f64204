//go:build linux || darwin || freebsd

package devbroker

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

const canRunNodes = true

func joinGroup(cmd *exec.Cmd, group int) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}

// tryLock takes an exclusive lock, which lasts until every copy of f is closed.
func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
