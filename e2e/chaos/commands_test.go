//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/testkit/child"
)

// commands starts the binary, and keeps each process for its log.
type commands struct {
	binary, dir string
	diary       *diary
	all         []*command
}

// command is one run of the binary.
type command struct {
	*child.Process
	// name is what the diary calls it, such as "cutover#7".
	name, verb string
}

func (c *commands) start(configPath string, args ...string) (*command, error) {
	p, err := child.Start(c.dir, c.binary, append(args, "-c", configPath)...)
	if err != nil {
		return nil, err
	}
	cmd := &command{Process: p, name: fmt.Sprintf("%s#%d", args[0], len(c.all)+1), verb: args[0]}
	c.all = append(c.all, cmd)
	c.diary.note("%s starts", cmd.name)
	return cmd, nil
}

// finish waits for a command to end, and reports whether it exited with 0. A refusal is no error.
func (c *commands) finish(ctx context.Context, cmd *command) (bool, error) {
	if err := await(ctx, cmd.name+" to end", func() (bool, error) { return cmd.ended(), nil }); err != nil {
		return false, err
	}
	status, _ := cmd.Exited()
	c.diary.ended(cmd, status)
	return status == 0, nil
}

// checkNoneCrashed finds what Go's runtime prints for a panic or a data race.
func (c *commands) checkNoneCrashed() error {
	for _, cmd := range c.all {
		output := cmd.Output()
		if strings.Contains(output, "DATA RACE") || strings.Contains(output, "\ngoroutine ") {
			return fmt.Errorf("%s raced or crashed", cmd.name)
		}
	}
	return nil
}

func (c *commands) killAll() {
	for _, cmd := range c.all {
		cmd.Kill()
	}
}

func (cmd *command) ended() bool {
	_, exited := cmd.Exited()
	return exited
}

func (cmd *command) count(text string) int { return strings.Count(cmd.Output(), text) }

// awaitOutput waits until the command has printed a text so many times, or has ended.
func (cmd *command) awaitOutput(ctx context.Context, text string, times int) error {
	return await(ctx, fmt.Sprintf("%s to print %q", cmd.name, text), func() (bool, error) {
		return cmd.ended() || cmd.count(text) >= times, nil
	})
}

func (cmd *command) lastLine() string {
	output := strings.TrimSpace(cmd.Output())
	return output[strings.LastIndexByte(output, '\n')+1:]
}
