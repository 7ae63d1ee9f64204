package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/migration"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// shortList is how many names can stand before each step without hiding it.
const shortList = 3

// preview shows a vhost's steps, and what to know before agreeing to them.
func preview(ctx context.Context, out io.Writer, c *migration.Cutover, p *mapper.VhostPlan, seen *traffic.Report) error {
	if len(c.Steps) > 0 || c.Staying.Count() > 0 || len(c.Kept) > 0 {
		fmt.Fprintf(out, "vhost %q\n", p.Name)
	}
	listSteps(out, c.Steps)
	explainStaying(out, c.Staying)
	for _, kept := range c.Kept {
		fmt.Fprintln(out, "  ? "+term.Clean(kept))
	}
	warnOfReplies(out, c, p, seen)
	if err := warnOfListeners(ctx, out, c); err != nil {
		return err
	}
	rehearsing, err := c.LeavesForSandbox(ctx)
	if rehearsing {
		fmt.Fprintln(out, "  The target is the sandbox. What these twins hold is lost when it stops.")
	}
	return err
}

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
