package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// shortList is how many names can stand before each step without hiding it.
const shortList = 3

// listSteps names every queue that is to be changed, but does not repeat a long list.
func listSteps(w io.Writer, steps []migration.Step) {
	var previous []string
	for i, step := range steps {
		queues := term.Clean(strings.Join(step.Queues, ", "))
		if len(step.Queues) > shortList && slices.Equal(step.Queues, previous) {
			queues = "the same " + term.Count(len(step.Queues), "queue")
		}
		fmt.Fprintf(w, "  %2d. %s: %s\n", i+1, queues, step.What)
		previous = step.Queues
	}
}

func announceStep(w io.Writer, step migration.Step) {
	fmt.Fprintf(w, "step: %s: %s\n", term.Clean(prose.AtMost(step.Queues, shortList)), step.What)
}
