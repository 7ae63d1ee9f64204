package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

// pen writes a document whose text and Markdown have the same parts. It escapes all that it is given.
type pen interface {
	title(text string)
	section(title string)
	paragraph(text string)
	items(texts []string)
	card(c card)
	// listing is for lines that will be copied, so it never wraps them.
	listing(language string, lines []string)
	Flush() error
}

// card is some facts under a name.
type card struct {
	Title string `json:"title"`
	Badge string `json:"badge"`
	Facts []fact `json:"facts"`
}

type textPen struct {
	*sheet
	// apart is set if the next part needs a blank line before it.
	apart bool
}

func newTextPen(w io.Writer) pen { return &textPen{sheet: newSheet(w, term.Detect(w))} }

func (p *textPen) title(text string) { p.heading(text) }

func (p *textPen) section(title string) {
	p.blank()
	p.heading(title)
	p.apart = false
}

// begin sets a part off from the last, unless that was a single line.
func (p *textPen) begin(long bool) {
	if p.apart {
		p.blank()
	}
	p.apart = long
}

func (p *textPen) paragraph(text string) {
	p.begin(true)
	p.flow(2, span{text: text})
}

func (p *textPen) items(texts []string) {
	for _, text := range texts {
		p.bullet(2, text)
	}
}

func (p *textPen) card(c card) {
	p.begin(len(c.Facts) > 0)
	p.flow(2, span{term.Bold, c.Title}, span{term.Dim, c.Badge})
	p.facts(4, c.Facts)
}

func (p *textPen) listing(_ string, lines []string) {
	p.begin(true)
	for _, line := range lines {
		p.line(6, term.Clean(line))
	}
}

type markdownPen struct{ markdown }

func newMarkdownPen(w io.Writer) pen { return markdownPen{markdown{bufio.NewWriter(w)}} }

func (p markdownPen) title(text string)     { fmt.Fprintf(p, "# %s\n", sentence(text)) }
func (p markdownPen) section(title string)  { fmt.Fprintf(p, "\n## %s\n", sentence(title)) }
func (p markdownPen) paragraph(text string) { fmt.Fprintf(p, "\n%s\n", sentence(text)) }

func (p markdownPen) items(texts []string) {
	fmt.Fprintln(p)
	for _, text := range texts {
		fmt.Fprintf(p, "- %s\n", sentence(text))
	}
}

func (p markdownPen) card(c card) {
	fmt.Fprintf(p, "\n### %s", sentence(c.Title))
	if c.Badge != "" {
		fmt.Fprintf(p, " (%s)", sentence(c.Badge))
	}
	fmt.Fprint(p, "\n\n")
	p.facts("", c.Facts)
}

func (p markdownPen) listing(language string, lines []string) { p.fenced("", language, lines) }

// fenced needs no longer fence: only a line of backticks alone would end it, and a name cannot start a line.
func (p markdownPen) fenced(indent, language string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(p, "\n%s```%s\n", indent, language)
	for _, line := range lines {
		fmt.Fprintln(p, indent+term.Clean(line))
	}
	fmt.Fprintln(p, indent+"```")
}
