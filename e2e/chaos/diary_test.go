//go:build e2e

package chaos

import (
	"fmt"
	"time"
)

// clock is a time as the processes' logs give it, without the date.
const clock = "15:04:05.000"

// diary is a run's actions, and what came of each.
type diary struct {
	lines []string
	// endings counts commands by how they ended, such as "cutover exit 1".
	endings map[string]int
}

func (d *diary) heading(format string, args ...any) {
	d.lines = append(d.lines, time.Now().Format(clock)+" "+fmt.Sprintf(format, args...))
}

func (d *diary) note(format string, args ...any) { d.heading("      "+format, args...) }

func (d *diary) ended(cmd *command, status int) {
	ending := fmt.Sprintf("exit %d", status)
	if status < 0 {
		ending = "killed"
	}
	d.endings[cmd.verb+" "+ending]++
	if status > 0 {
		d.note("%s: %s: %s", cmd.name, ending, cmd.lastLine())
	} else {
		d.note("%s: %s", cmd.name, ending)
	}
}
