package main

import (
	"fmt"
	"io"
	"strings"
)

// table is a Markdown table of the output, known by its headings.
type table string

const (
	ratesTable     table = "Messages a second | Bare consumer | Shovel | Bento | Release | topicbridge | Ratio"
	pathsTable     table = "Path | Messages a second | Forward, in turn with it | Share of forward"
	cpuTable       table = "CPU time a message, µs | Its own | RabbitMQ's in that run | Ratio"
	memoryTable    table = "Backlog | Target | The bridge's peak memory"
	delayTable     table = "Delay, ms | Median | 99th percentile"
	roundTripTable table = "Round trip, ms | Median | 99th percentile | Added to the median"
	tapTable       table = "A legacy publisher's | No tap | With a bridge | Ratio"
)

var tables = []table{ratesTable, pathsTable, cpuTable, memoryTable, delayTable, roundTripTable, tapTable}

type row struct {
	table table
	cells []string
}

func (t table) row(cells ...string) row { return row{table: t, cells: cells} }

func (r row) String() string { return "| " + strings.Join(r.cells, " | ") + " |" }

// writeTables writes each table that has rows.
func writeTables(w io.Writer, rows []row) {
	for _, t := range tables {
		var lines []string
		for _, r := range rows {
			if r.table == t {
				lines = append(lines, r.String())
			}
		}
		if len(lines) == 0 {
			continue
		}
		columns := strings.Count(string(t), "|") + 1
		fmt.Fprintf(w, "\n| %s |\n|%s\n%s\n", t, strings.Repeat("---|", columns), strings.Join(lines, "\n"))
	}
}
