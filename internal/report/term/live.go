package term

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// Live keeps a block of lines at the foot of a terminal. What is written to it
// scrolls past above the block.
type Live struct {
	mu    sync.Mutex
	out   io.Writer
	block []string
}

// NewLive draws on out, which must be a terminal.
func NewLive(out io.Writer) *Live { return &Live{out: out} }

// Show replaces the block, cut to fit the screen.
func (l *Live) Show(lines []string) {
	screen := Detect(l.out)
	block := make([]string, min(len(lines), screen.Height-1))
	for i := range block {
		block[i], _ = Cut(lines[i], screen.Width-1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.redraw(nil, block) // a display that fails has nowhere to say so
}

func (l *Live) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(text), l.redraw(text, l.block)
}

func (l *Live) redraw(above []byte, block []string) error {
	var frame strings.Builder
	if len(l.block) > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", len(l.block)) // up, and erase from there
	}
	frame.Write(above)
	for _, line := range block {
		frame.WriteString(line + "\n")
	}
	l.block = block
	_, err := io.WriteString(l.out, frame.String())
	return err
}
