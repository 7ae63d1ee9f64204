package report

import (
	"bufio"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

const (
	// Longer lines are hard to read, however wide the terminal.
	widestSheet = 120
	labelWidth  = 10
	// Text that would get fewer columns than this goes under its label instead.
	narrowestColumn = 16
)

// sheet lays text out within a screen's width. It cleans all that it is given.
type sheet struct {
	*bufio.Writer
	screen              term.Screen
	rule, divider, cell string
}

// span is text in one style. The empty style is plain.
type span struct {
	style term.Style
	text  string
}

func newSheet(w io.Writer, screen term.Screen) *sheet {
	screen.Width = min(screen.Width, widestSheet)
	s := &sheet{Writer: bufio.NewWriter(w), screen: screen, rule: "-", divider: " | ", cell: "#"}
	if screen.Interactive { // files and pipes get ASCII, which no code page garbles
		s.rule, s.divider, s.cell = "─", " │ ", "█"
	}
	return s
}

func (s *sheet) paint(style term.Style, text string) string {
	if style == "" {
		return text
	}
	return s.screen.Paint(style, text)
}

func (s *sheet) line(indent int, text string) {
	// A bufio.Writer keeps its first error for Flush.
	_, _ = s.WriteString(strings.TrimRight(strings.Repeat(" ", indent)+text, " ") + "\n")
}

func (s *sheet) blank() { s.line(0, "") }

func (s *sheet) heading(title string) {
	s.flow(0, span{term.Bold, title})
	s.line(0, s.paint(term.Dim, strings.Repeat(s.rule, s.screen.Width)))
}

// flow writes spans side by side, starting a new line for one that does not fit.
func (s *sheet) flow(indent int, spans ...span) {
	const gap = "  "
	room, used, line := s.screen.Width-indent, 0, ""
	for _, sp := range spans {
		for i, piece := range term.Wrap(term.Clean(sp.text), room) {
			if i > 0 || used > 0 && used+len(gap)+term.Width(piece) > room {
				s.line(indent, line)
				used, line = 0, ""
			}
			if used > 0 {
				used, line = used+len(gap), line+gap
			}
			used, line = used+term.Width(piece), line+s.paint(sp.style, piece)
		}
	}
	s.line(indent, line)
}

// hang writes text in a column of its own, width columns to the right of its label.
func (s *sheet) hang(indent int, label span, width int, text string) {
	room, lead := s.screen.Width-indent-width, term.Clean(label.text)
	if room < narrowestColumn || term.Width(lead) >= width {
		if lead != "" {
			s.flow(indent, label)
		}
		lead = ""
		if room < narrowestColumn {
			room, width = room+width-1, 1
		}
	}
	for _, piece := range term.Wrap(term.Clean(text), room) {
		s.line(indent, s.paint(label.style, lead)+strings.Repeat(" ", width-term.Width(lead))+piece)
		lead = ""
	}
}

func (s *sheet) bullet(indent int, text string) { s.hang(indent, span{term.Dim, "-"}, 2, text) }

func (s *sheet) facts(indent int, facts []fact) {
	for _, f := range withoutRepeats(facts) {
		s.hang(indent, span{term.Dim, f.Label}, labelWidth, f.Text)
	}
}

// columns writes two lists side by side. The first item of each is its title.
func (s *sheet) columns(indent int, left, right []string) {
	room := s.screen.Width - indent - term.Width(s.divider)
	if room < 2*narrowestColumn {
		for _, items := range [][]string{left, right} {
			s.flow(indent, span{term.Dim, items[0]})
			for _, item := range items[1:] {
				s.bullet(indent, item)
			}
		}
		return
	}
	leftWidth := room / 2
	left, right = wrapItems(left, leftWidth), wrapItems(right, room-leftWidth)
	rows := max(len(left), len(right))
	left, right = append(left, make([]string, rows-len(left))...), append(right, make([]string, rows-len(right))...)
	style := term.Dim
	for i := range rows {
		s.line(indent, s.paint(style, term.Pad(left[i], leftWidth))+s.paint(term.Dim, s.divider)+s.paint(style, right[i]))
		style = ""
	}
}

// wrapItems indents what runs over, so that it is not taken for another item.
func wrapItems(items []string, width int) (lines []string) {
	const overrun = "  "
	for _, item := range items {
		item = term.Clean(item)
		if term.Width(item) <= width {
			lines = append(lines, item)
			continue
		}
		lines = append(lines, strings.Split(strings.Join(term.Wrap(item, width-len(overrun)), "\n"+overrun), "\n")...)
	}
	return lines
}
