package term

import (
	"fmt"
	"io"
	"strings"
)

// Progress shows how far a job has come: as a bar on a terminal, and as a line
// for each tenth anywhere else.
type Progress struct {
	out   io.Writer
	live  *Live
	what  string
	total int
	shown int // steps
}

// NewProgress starts to show a job of total items.
func NewProgress(out io.Writer, what string, total int) *Progress {
	p := &Progress{out: out, what: what, total: max(total, 1)}
	if Detect(out).Interactive {
		p.live = NewLive(out)
	}
	return p
}

// Set tells how many items are done.
func (p *Progress) Set(done int) {
	const barWidth = 30
	steps := 10
	if p.live != nil {
		steps = 1000
	}
	step := min(done, p.total) * steps / p.total
	if step == p.shown {
		return
	}
	p.shown = step
	if line := fmt.Sprintf("%s: %d of %d", p.what, done, p.total); p.live != nil {
		p.live.Show([]string{"[" + Pad(strings.Repeat("=", step*barWidth/steps), barWidth) + "] " + line})
	} else {
		fmt.Fprintln(p.out, line)
	}
}

// Close takes the bar off the screen.
func (p *Progress) Close() {
	if p.live != nil {
		p.live.Show(nil)
	}
}
