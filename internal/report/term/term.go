// Package term writes for people at a terminal.
package term

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

const (
	defaultWidth  = 80
	defaultHeight = 24
)

// Screen describes where output goes.
type Screen struct {
	Interactive   bool
	Colour        bool
	Width, Height int
}

// Detect looks at a stream. Colour is for terminals only, and NO_COLOR turns it off.
func Detect(w io.Writer) Screen {
	s := Screen{Width: defaultWidth, Height: defaultHeight}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.Interactive, s.Colour = true, os.Getenv("NO_COLOR") == ""
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && rows > 0 {
			s.Width, s.Height = columns, rows
		}
	}
	return s
}

// Style is a colour or a weight.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint styles text if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Clean spells out the characters that a terminal would obey or hide, so that a
// name from the input stays text.
func Clean(text string) string {
	var clean strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			clean.WriteString(text[:size])
		} else {
			clean.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return clean.String()
}

// Width is the number of columns that clean text takes.
func Width(text string) int {
	columns := 0
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.Is(unicode.Mn, r) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Cut splits clean text after at most that many columns, and at least one character.
func Cut(text string, columns int) (head, rest string) {
	for i, r := range text {
		columns -= runeWidth(r)
		if columns < 0 && i > 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// Pad fills clean text with spaces up to that many columns.
func Pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-Width(text)))
}

// Wrap breaks clean text into lines, at spaces where it can.
func Wrap(text string, columns int) []string {
	var lines []string
	for {
		head, rest := Cut(text, columns)
		if rest == "" {
			return append(lines, head)
		}
		if space := strings.LastIndexByte(head+rest[:1], ' '); space > 0 {
			head, rest = text[:space], text[space+1:]
		}
		lines, text = append(lines, head), rest
	}
}

// Count writes a number with its noun, in the plural where that is needed.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// WriteJSON writes indented JSON, which people read too.
func WriteJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
