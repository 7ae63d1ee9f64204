//go:build e2e

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// result is what came of one seed.
type result struct {
	script   script.Script
	diary    *diary
	commands []*command
	took     time.Duration
	// err is why the run broke off, or a process that crashed.
	err error

	history *checker.History
	verdict checker.Verdict
	// stranded tells where messages were found that no consumer took.
	stranded  map[checker.Arrival]string
	leftInTap int
}

func (r *result) failed() bool { return r.err != nil || len(r.verdict.Faults) > 0 }

func (r *result) has(kind checker.Kind) bool {
	return slices.ContainsFunc(r.verdict.Faults, func(f checker.Fault) bool { return f.Kind == kind })
}

func (r *result) headline() string {
	word := "passed"
	if r.failed() {
		word = "FAILED"
	}
	return fmt.Sprintf("seed %d %s in %.0f s: %s", r.script.Seed, word, r.took.Seconds(), r.verdict.Counts)
}

func (r *result) details() string {
	var text strings.Builder
	fmt.Fprintf(&text, "=== seed %d: make chaos FIRST=%[1]d SEEDS=1 ACTIONS=%d\n", r.script.Seed, len(r.script.Actions))
	if r.err != nil {
		fmt.Fprintf(&text, "error: %v\n", r.err)
	}
	text.WriteString(r.describeFaults())
	fmt.Fprintf(&text, "--- estate\n%+v\n--- actions\n%s\n", r.script.Estate, strings.Join(r.diary.lines, "\n"))
	for _, cmd := range r.commands {
		const tail = 12_000
		output := cmd.Output()
		fmt.Fprintf(&text, "--- %s\n%s", cmd.name, output[max(0, len(output)-tail):])
	}
	fmt.Fprintf(&text, "=== end of seed %d", r.script.Seed)
	return text.String()
}

// describeFaults groups them by queue, kind and where the messages are now.
func (r *result) describeFaults() string {
	groups := map[string][]checker.ID{}
	for _, f := range r.verdict.Faults {
		what := fmt.Sprintf("%s: %s", f.Queue, f.Kind)
		if place, found := r.stranded[f.Arrival]; found && f.Kind == checker.Lost {
			what += ", and is in " + place
		}
		groups[what] = append(groups[what], f.ID)
	}
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(groups)) {
		ids := groups[what]
		fmt.Fprintf(&text, "fault: %s: %d messages\n", what, len(ids))
		const shown = 4
		for i, id := range ids {
			if i < shown || i >= len(ids)-shown {
				fmt.Fprintf(&text, "    %s\n", describeMessage(id, r.history.Messages[id]))
			} else if i == shown {
				text.WriteString("    ...\n")
			}
		}
	}
	if r.leftInTap > 0 {
		fmt.Fprintf(&text, "the tap still holds %d messages\n", r.leftInTap)
	}
	return text.String()
}

func describeMessage(id checker.ID, m checker.Message) string {
	routed := "never seen on RabbitMQ"
	if !m.Routed.To.IsZero() {
		routed = "routed by " + m.Routed.To.Format(clock)
	}
	return fmt.Sprintf("%d to %s, sent on %s at %s, %s", id, m.Route, m.Side, m.Routed.From.Format(clock), routed)
}

// summary adds up the results of many seeds.
type summary struct {
	played  int
	failed  []uint64
	counts  checker.Counts
	endings tally
	mishaps tally
}

func (s *summary) add(r *result) {
	s.played++
	if r.failed() {
		s.failed = append(s.failed, r.script.Seed)
	}
	s.counts.Add(r.verdict.Counts)
	s.endings.add(r.diary.endings)
	s.mishaps.add(r.diary.mishaps)
}

func (s summary) String() string {
	text := fmt.Sprintf("total: %s\n  commands        %s\n  mishaps         %s\n%d of %d seeds passed",
		s.counts, s.endings, s.mishaps, s.played-len(s.failed), s.played)
	if len(s.failed) > 0 {
		text += fmt.Sprintf("; failed: %v", slices.Sorted(slices.Values(s.failed)))
	}
	return text
}
