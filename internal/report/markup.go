package report

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

// markdown writes Markdown, in which names from the input stay text.
type markdown struct{ *bufio.Writer }

func (m markdown) facts(indent string, facts []fact) {
	for _, f := range facts {
		fmt.Fprintf(m, "%s- %s\n", indent, labelled(f))
	}
}

func (m markdown) table(titles []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(m, "\n| %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat("---|", len(titles)))
	for _, row := range rows {
		fmt.Fprintf(m, "| %s |\n", strings.Join(row, " | "))
	}
}

func cell[T any](items []T, format func(T) string) string {
	return strings.Join(mapped(items, format), "<br>")
}

func labelled(f fact) string { return "**" + f.Label + ":** " + factText(f) }

func factText(f fact) string {
	if f.Literal {
		return literal(f.Text)
	}
	return sentence(f.Text)
}

var (
	// Entities serve where dialects disagree on what a backslash does.
	markupEscaper = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "`", "&#96;", "$", "&#36;", "~", "&#126;", "{", "&#123;",
		`\`, `\\`, "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "#", `\#`,
	)
	// Code hosts turn these into links, mentions and emoji even when they are escaped.
	autolinked = regexp.MustCompile(`@|://|www\.|#\d|:\w+:`)
)

// literal sets a name as code.
func literal(name string) string {
	name = term.Clean(name)
	// A code span would end at a backtick, split a table's cell, or lose its outer spaces.
	if name == "" || strings.ContainsAny(name, "`|<") || strings.TrimSpace(name) != name {
		return "<code>" + markupEscaper.Replace(name) + "</code>"
	}
	return "`" + name + "`"
}

// sentence escapes text that may have names in it.
func sentence(text string) string {
	return strings.Join(mapped(strings.Split(term.Clean(text), " "), func(word string) string {
		if autolinked.MatchString(word) {
			return literal(word)
		}
		return markupEscaper.Replace(word)
	}), " ")
}
