package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/internal/check/column"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// terminalRows bounds the table on a terminal. A pipe or a file gets every queue.
const terminalRows = 40

func (p printer) table(v *Vhost) {
	queues := v.Queues
	if p.screen.Interactive && len(queues) > terminalRows {
		queues = v.mostNotable(terminalRows)
	}
	if len(queues) > 0 {
		p.queueRows(v, queues)
	}
	if hidden := len(v.Queues) - len(queues); hidden > 0 {
		p.line(fmt.Sprintf("  and %d more, which a pipe or a file gets too", hidden))
	}
	p.line("")
	p.row("queues", true, v.stageCounts())
	if len(v.Due) > 0 {
		p.row("due", false, term.Count(len(v.Due), "queue")+" not in the configured mode until a cutover", v.Due...)
	}
}

func (p printer) queueRows(v *Vhost, queues []Queue) {
	names := column.For(queues, func(q Queue) string { return q.Name })
	const columns = "  %s  %-6s  %-9s  %9s %9s  %9s %9s"
	p.line(p.screen.Paint(term.Dim, fmt.Sprintf("  %s  %17s  %19s  %19s", names.Cell(""), "", "ON RABBITMQ", "IN THE TWIN")))
	p.line(p.screen.Paint(term.Dim, fmt.Sprintf(columns, names.Heading(), "MODE", "STAGE", "MESSAGES", "CONSUMERS", "MESSAGES", "CONSUMERS")))
	troubled := v.troubledQueues()
	for _, q := range queues {
		twin := Load{Exists: new(false)}
		if q.Twin != nil {
			twin = q.Twin.Load
		}
		legacy := q.RabbitMQ
		row := fmt.Sprintf(columns, names.Cell(q.Name), q.Mode, q.Stage,
			legacy.cell(legacy.Messages), legacy.cell(legacy.Consumers), twin.cell(twin.Messages), twin.cell(twin.Consumers))
		if troubled[q.Name] {
			row = p.screen.Paint(term.Yellow, row+"  !")
		}
		p.line(row)
	}
}

func (l Load) cell(count *int) string {
	switch {
	case l.isMissing():
		return "-"
	case count == nil:
		return "unseen"
	default:
		return strconv.Itoa(*count)
	}
}

func (v *Vhost) troubledQueues() map[string]bool {
	troubled := map[string]bool{}
	for _, problem := range v.Problems {
		troubled[problem.Queue] = true
	}
	return troubled
}

// mostNotable puts the queues with a problem first, and then the fullest.
func (v *Vhost) mostNotable(limit int) []Queue {
	byDepth := slices.Clone(v.Queues)
	slices.SortStableFunc(byDepth, func(a, b Queue) int { return cmp.Compare(b.messages(), a.messages()) })
	troubled := v.troubledQueues()
	var first, rest []Queue
	for _, q := range byDepth {
		if troubled[q.Name] {
			first = append(first, q)
		} else {
			rest = append(rest, q)
		}
	}
	return append(first, rest...)[:limit]
}

// messages sums those that were seen, on both brokers.
func (q Queue) messages() (sum int) {
	if q.RabbitMQ.holdsMessages() {
		sum += *q.RabbitMQ.Messages
	}
	if q.Twin != nil && q.Twin.holdsMessages() {
		sum += *q.Twin.Messages
	}
	return sum
}

func (v *Vhost) stageCounts() string {
	counts := map[journal.Stage]int{}
	for _, q := range v.Queues {
		counts[q.Stage]++
	}
	var parts []string
	for _, stage := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[stage], stage))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
