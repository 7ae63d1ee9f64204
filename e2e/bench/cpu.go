package main

import "time"

// cpuTimes is what a contender's process and RabbitMQ's have used so far.
type cpuTimes struct {
	own, rabbitMQ time.Duration
}

// cpuMeter returns nil where it cannot read both: for a contender with no process of its own, for
// RabbitMQ in Docker, and without /proc.
type cpuMeter func() *cpuTimes

func (l *lab) cpuMeter(pid int) cpuMeter {
	brokerPid, known := l.broker.Pid()
	return func() *cpuTimes {
		if pid == 0 || !known {
			return nil
		}
		own, ownErr := cpuTimeOf(pid)
		rabbitMQ, rabbitErr := cpuTimeOf(brokerPid)
		if ownErr != nil || rabbitErr != nil {
			return nil
		}
		return &cpuTimes{own: own, rabbitMQ: rabbitMQ}
	}
}

// cpuRows has a row for each result whose CPU time was read.
func cpuRows(backlog load, results ...result) []row {
	var rows []row
	for _, r := range results {
		if len(r.ownCPU) == 0 {
			continue
		}
		title := r.name + ", " + backlog.sizeName()
		rows = append(rows, cpuTable.row(title, r.ownCPU.format(), r.rabbitCPU.format(), times(r.ownCPU.over(r.rabbitCPU))))
	}
	return rows
}
