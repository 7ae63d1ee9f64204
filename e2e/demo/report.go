package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// report prints the two sides next to each other, and returns an error if they differ.
func report(w io.Writer, stories []story, topics []string, onRabbitMQ, onTarget deliveries) error {
	var problems []string
	unexplained := maps.Clone(onTarget)

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n#\tEXCHANGE\tROUTING KEY\tTOPIC\tON RABBITMQ\tON THE TARGET")
	for i, s := range stories {
		want, got := queueList(onRabbitMQ[s.point]), queueList(onTarget[s.point])
		if got != want {
			problems = append(problems, fmt.Sprintf("message %d reached other queues", i+1))
		}
		delete(unexplained, s.point)
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", i+1, s.exchange, s.key, cmp.Or(topics[i], "-"), want, got)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w)
	for i, s := range stories {
		fmt.Fprintf(w, "%d  %s\n", i+1, s.point)
	}

	for _, body := range slices.Sorted(maps.Keys(unexplained)) {
		problems = append(problems, fmt.Sprintf("%s got %q, which was never published", queueList(unexplained[body]), body))
	}
	if len(problems) > 0 {
		return fmt.Errorf("the target differs from RabbitMQ: %s", strings.Join(problems, "; "))
	}
	_, err := fmt.Fprintf(w, "\nAll %d messages reached the same queues on both sides.\n"+
		"The target was topicbridge's sandbox, not a Solace broker.\n", len(stories))
	return err
}

func queueList(queues []string) string {
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(queues)), ", "), "-")
}
