package devbroker

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
)

// reaper is a shell that removes a node when its standard input closes. The kernel closes that
// pipe however this process ends, so a panic, a test timeout or SIGKILL leaves nothing behind.
type reaper struct {
	// reap removes the node now and waits until that is done.
	reap func() error
}

// startReaper arranges to run the shell command stop with target as $1, and then to delete dir.
func startReaper(stop, target, dir string) (*reaper, error) {
	// A dying server can still create a file under the first rm. With our end of stderr gone,
	// any complaint would raise SIGPIPE.
	script := `trap '' PIPE; read -r _; ` + stop + `; rm -rf "$2" 2>/dev/null || { sleep 1; rm -rf "$2"; }`
	cmd := exec.Command("/bin/sh", "-c", script, "topicbridge-reaper", target, dir)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	joinGroup(cmd, newGroup)
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	return &reaper{reap: sync.OnceValue(func() error {
		if err := lifeline.Close(); err != nil {
			return err
		}
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%w\n%s", err, excerpt(stderr.String()))
		}
		return nil
	})}, nil
}
