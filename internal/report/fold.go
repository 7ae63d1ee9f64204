package report

import (
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const (
	// smallEstate is the most queues that a folded report describes one by one.
	smallEstate = 15
	// namesShown is for a list within a line, and itemsShown for one with a line or more for each item.
	namesShown = 5
	itemsShown = 10
)

// fold returns the first items, and how many are left. It never leaves one alone, since saying so takes as much room.
func fold[T any](items []T, limit int) (shown []T, hidden int) {
	if len(items) <= limit+1 {
		return items, 0
	}
	return prose.Cut(items, limit)
}

// andMore stands for the hidden end of a list.
func andMore(hidden int, noun string) string { return "and " + term.Count(hidden, "more "+noun) }

// firstNames is fold for a list within a line.
func firstNames(names []string, limit int) string { return prose.AtMost(names, limit+1) }

// someOf keeps a list that grows with the number of processes short. The JSON has it whole.
func someOf(names []string) string { return firstNames(names, namesShown) }

// abridge folds a list, unless the reader has asked for all. The note is empty if nothing is hidden.
func abridge[T any](r *Report, items []T, limit int, noun string) (shown []T, note string) {
	shown, hidden := fold(items, limit)
	if r.All || hidden == 0 {
		return items, ""
	}
	return shown, seeAll(hidden, noun)
}

func seeAll(hidden int, noun string) string { return andMore(hidden, noun) + ": --all lists them" }

// abridgeLines is abridge with the note as the last line.
func (r *Report) abridgeLines(lines []string, noun string) []string {
	shown, note := abridge(r, lines, itemsShown, noun)
	if note == "" {
		return shown
	}
	return append(shown, note)
}

// groupsQueues reports whether like queues are shown together, in place of each with its details.
func (r *Report) groupsQueues() bool { return !r.All && r.Summary.Queues > smallEstate }
