// Package prose words lists for messages, and keeps long ones short.
package prose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Cut returns at most the first n items, and how many that leaves out. Appending to
// what it returns leaves the items as they are.
func Cut[T any](items []T, n int) (shown []T, hidden int) {
	shown = slices.Clip(items[:min(len(items), n)])
	return shown, len(items) - len(shown)
}

// Lines returns at most the first n items, and then "and 2 more" as an item of its own.
func Lines(items []string, n int) []string {
	shown, hidden := Cut(items, n)
	if hidden == 0 {
		return shown
	}
	return append(shown, more(hidden))
}

// Some joins at most the first n items, and counts the rest: "a, b and 2 more".
func Some(items []string, n int) string { return Join(items, ", ", n) }

// Join is Some with a separator other than a comma.
func Join(items []string, separator string, n int) string {
	shown, hidden := Cut(items, n)
	text := strings.Join(shown, separator)
	if hidden == 0 {
		return text
	}
	return text + " " + more(hidden)
}

// AtMost is Some where the count is one of the n items, so it never says "and 1 more".
func AtMost(items []string, n int) string {
	if len(items) > n {
		n--
	}
	return Some(items, n)
}

// And joins all the items: "a, b and c".
func And(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Quoted quotes each name, as %q does.
func Quoted(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return quoted
}

func more(hidden int) string { return fmt.Sprintf("and %d more", hidden) }
