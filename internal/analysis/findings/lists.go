package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/prose"
)

// namesShown is how many of a list a finding shows.
const namesShown = 3

func listNames(names []string) string { return listSome(prose.Quoted(names), ", ") }

func listSome(items []string, separator string) string {
	return prose.Join(distinct(items), separator, namesShown)
}

// ListQueues names the first of one or more queues, and counts the rest.
func ListQueues(names []string) string { return "queue " + prose.Some(prose.Quoted(names), 1) }

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
