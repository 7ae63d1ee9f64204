package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

// WriteChanges lists a state's changes. Without prune, removals are shown as kept.
func WriteChanges(w io.Writer, s *target.State, prune bool) {
	if len(s.Changes) == 0 {
		return
	}
	screen := term.Detect(w)
	fmt.Fprintln(w, screen.Paint(term.Bold, term.Clean(fmt.Sprintf("vhost %q, Message VPN %q", s.Plan.Name, s.Plan.VPN))))
	for _, c := range s.Changes {
		mark, style, text := "~", term.Yellow, c.String()
		switch {
		case c.Action == target.Create:
			mark, style = "+", term.Green
		case c.Action == target.Remove && prune:
			mark, style = "-", term.Red
		case c.Action == target.Remove:
			mark, style, text = "?", term.Dim, text+" is stale"
		}
		fmt.Fprintln(w, "  "+screen.Paint(style, mark+" "+term.Clean(text)))
		if c.Action != target.Create {
			continue
		}
		for _, line := range term.Wrap(term.Clean(attributesOf(c.Resource)), max(screen.Width-6, 20)) {
			if line != "" {
				fmt.Fprintln(w, "      "+screen.Paint(term.Dim, line))
			}
		}
	}
	fmt.Fprintln(w)
}

func attributesOf(r *target.Resource) string {
	body := r.Body()
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(body)) {
		if !slices.Contains(r.Kind.IDs, name) {
			pairs = append(pairs, fmt.Sprintf("%s=%v", name, body[name]))
		}
	}
	return strings.Join(pairs, " ")
}
