//go:build e2e

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// clock is a time as the processes' logs give it, without the date.
const clock = "15:04:05.000"

// tally counts events by name.
type tally map[string]int

func (t tally) add(other tally) {
	for name, count := range other {
		t[name] += count
	}
}

func (t tally) String() string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, t[name]))
	}
	return strings.Join(counts, ", ")
}

// diary is a run's actions, and what came of each.
type diary struct {
	lines []string
	// endings counts commands by how they ended, such as "cutover exit 1".
	endings tally
	// mishaps counts those that took hold, so that a pass in which none did shows.
	mishaps tally
}

func (d *diary) heading(format string, args ...any) {
	d.lines = append(d.lines, time.Now().Format(clock)+" "+fmt.Sprintf(format, args...))
}

func (d *diary) note(format string, args ...any) { d.heading("      "+format, args...) }

func (d *diary) mishap(name string) {
	d.mishaps[name]++
	d.note("%s", name)
}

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
