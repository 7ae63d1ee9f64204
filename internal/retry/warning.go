package retry

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
)

// localPort is how package net names the near end of a connection. Clients pass that on as text.
var localPort = regexp.MustCompile(`:\d+->`)

// Gist is what tells one failure from another: its text, without the port that each attempt connects from.
func Gist(failure error) string { return localPort.ReplaceAllString(fmt.Sprint(failure), "->") }

// Warning logs a recurring failure once, and again only if it changes.
type Warning struct{ last string }

// Note logs err unless it is nil, the same as last time, or due to the end of ctx.
func (w *Warning) Note(ctx context.Context, log *slog.Logger, what string, err error) {
	switch {
	case err == nil:
		w.last = ""
	case ctx.Err() == nil && Gist(err) != w.last:
		w.last = Gist(err)
		log.Warn(what, "cause", err)
	}
}

// Told remembers which problems the operator has been told of, so that each is logged
// once, and again only if it went away in between. The zero value is ready for use.
type Told[Problem comparable] struct{ problems map[Problem]bool }

// First reports whether the problem is new, and remembers it.
func (t *Told[Problem]) First(problem Problem) bool {
	if t.problems[problem] {
		return false
	}
	if t.problems == nil {
		t.problems = map[Problem]bool{}
	}
	t.problems[problem] = true
	return true
}

// KeepOnly forgets the problems that no longer stand.
func (t *Told[Problem]) KeepOnly(standing ...Problem) {
	kept := map[Problem]bool{}
	for _, problem := range standing {
		kept[problem] = t.problems[problem]
	}
	t.problems = kept
}

// News takes all the problems that stand now, and returns the new ones.
func (t *Told[Problem]) News(standing []Problem) (news []Problem) {
	t.KeepOnly(standing...)
	for _, problem := range standing {
		if t.First(problem) {
			news = append(news, problem)
		}
	}
	return news
}

// Clear forgets all problems.
func (t *Told[Problem]) Clear() { t.problems = nil }
