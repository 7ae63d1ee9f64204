// Package column lays out the names of queues in the tables that the checks print.
package column

import "github.com/topicbridge/topicbridge/internal/report/term"

const (
	heading = "QUEUE"
	// widest keeps one long name from pushing every row's numbers off the screen.
	widest = 40
)

// Names is a column of queues' names. It is its own width.
type Names int

// For returns the column that fits the rows.
func For[T any](rows []T, name func(T) string) Names {
	width := len(heading)
	for _, row := range rows {
		width = max(width, min(term.Width(term.Clean(name(row))), widest))
	}
	return Names(width)
}

// Heading is the column's first cell.
func (n Names) Heading() string { return n.Cell(heading) }

// Cell is a name, made safe for a terminal and filled up to the column's width.
func (n Names) Cell(name string) string { return term.Pad(term.Clean(name), int(n)) }
