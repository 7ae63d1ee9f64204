package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/shell"
	"github.com/topicbridge/topicbridge/internal/target"
)

// WriteRoom tells of the limits that could not be checked, and of mirrors that can fill a spool.
func WriteRoom(w io.Writer, measured target.Measurements) {
	screen := term.Detect(w)
	for _, m := range measured {
		for _, need := range m.Needs {
			if need.Unsure() {
				writeWrapped(w, screen, term.Dim, fmt.Sprintf("Not fully checked, %s.", need))
			}
		}
	}
	for _, warning := range measured.SpoolWarnings() {
		writeWrapped(w, screen, term.Yellow, fmt.Sprintf("Warning: %s. %s %s In the config:", warning.Problem, target.SpoolConsequence, target.QuotaConsequence))
		quota, ttl := warning.Remedy()
		fmt.Fprintf(w, "    %s # in the target block\n    %s\n\n", quota, ttl)
	}
}

func writeWrapped(w io.Writer, screen term.Screen, style term.Style, text string) {
	for _, line := range term.Wrap(term.Clean(text), screen.Width) {
		fmt.Fprintln(w, screen.Paint(style, line))
	}
}

// WriteHeld lists the changes that are not made. Those that need more rights come as commands for a shell.
func WriteHeld(w io.Writer, held []target.Held) {
	for _, obstacle := range []target.Obstacle{target.NeedsRights, target.NoRoom, target.StaleTopics, target.Waits} {
		group := slices.DeleteFunc(slices.Clone(held), func(h target.Held) bool { return h.Obstacle != obstacle })
		if len(group) == 0 {
			continue
		}
		fmt.Fprintln(w, heldHeadings[obstacle])
		for _, h := range group {
			writeOneHeld(w, h)
		}
		fmt.Fprintln(w)
	}
	if slices.ContainsFunc(held, func(h target.Held) bool { return h.Resource.Kind == target.ClientProfile }) {
		fmt.Fprint(w, "On Solace Cloud, make client profiles with those attributes in its console.\nTo leave users and profiles out, pass --no-users.\n\n")
	}
}

var heldHeadings = map[target.Obstacle]string{
	target.NeedsRights: "For an administrator, with SEMP_ADMIN set to user:password:",
	target.NoRoom:      "The broker has no room for these. Have its limits raised, or plan less:",
	target.StaleTopics: "These would get unplanned topics from their ACL profiles. Run apply --prune:",
	target.Waits:       "These wait for the changes above. Run apply again once those are made:",
}

func writeOneHeld(w io.Writer, h target.Held) {
	text := fmt.Sprintf("%s %s", h.Action, h.Change)
	if h.Obstacle == target.NeedsRights {
		text = fmt.Sprintf("# %s: needs %s", text, h.Needs())
	}
	if h.Cause != nil {
		text += fmt.Sprintf(" (%v)", h.Cause)
	}
	fmt.Fprintln(w, "  "+term.Clean(text))
	if h.Request != (target.Request{}) {
		fmt.Fprintln(w, "  "+term.Clean(curl(h.Request)))
	}
}

func curl(r target.Request) string {
	command := fmt.Sprintf(`curl -sS -u "$SEMP_ADMIN" -X %s %s`, r.Method, shell.Quote(r.URL))
	if r.Body != "" {
		command += " -H 'Content-Type: application/json' -d " + shell.Quote(r.Body)
	}
	return command
}
