//go:build e2e

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
)

// reports is what status and parked list said when they were last asked.
type reports struct {
	blind  []blindInterval
	parked map[checker.Arrival]bool
	// waiting names the queues whose twins have not caught up.
	waiting []string
}

type blindInterval struct {
	Queue    string
	From, To time.Time
}

func (w *world) askForReports(ctx context.Context) error {
	path, err := w.configs.write(ctx, w.freshConfig(nil), w.target)
	if err != nil {
		return err
	}
	var status struct {
		Vhosts []struct {
			BlindIntervals []blindInterval `json:"blind_intervals"`
			Waiting        []struct{ Queue string }
		}
	}
	if err := w.ask(ctx, &status, "status", "-c", path); err != nil {
		return err
	}
	w.reports.waiting = nil
	for _, vhost := range status.Vhosts {
		w.reports.blind = append(w.reports.blind, vhost.BlindIntervals...)
		for _, twin := range vhost.Waiting {
			w.reports.waiting = append(w.reports.waiting, twin.Queue)
		}
	}

	var parked struct {
		Messages []struct {
			MessageID string `json:"message_id"`
			Owed      []string
		}
	}
	if err := w.ask(ctx, &parked, "parked", "list", "-c", path); err != nil {
		return err
	}
	w.reports.parked = map[checker.Arrival]bool{}
	for _, m := range parked.Messages {
		id, err := strconv.Atoi(m.MessageID)
		if err != nil {
			continue // A twin's ballast.
		}
		for _, queue := range m.Owed {
			w.reports.parked[checker.Arrival{Queue: queue, ID: checker.ID(id)}] = true
		}
	}
	return nil
}

// ask decodes a command's JSON. Its exit status does not matter: 2 is for a difference.
func (w *world) ask(ctx context.Context, answer any, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, w.binary.path, append(args, "--format", "json")...)
	cmd.Stderr = &stderr
	output, exit := cmd.Output()
	if err := json.Unmarshal(output, answer); err != nil {
		return fmt.Errorf("%s: %w (%w)\n%s", args[0], err, exit, &stderr)
	}
	return nil
}

var logField = regexp.MustCompile(` (queue|from|to)=(\S+)`)

func loggedBlindIntervals(log string) (intervals []blindInterval) {
	for line := range strings.Lines(log) {
		if !strings.Contains(line, `msg="blind interval"`) {
			continue
		}
		fields := map[string]string{}
		for _, match := range logField.FindAllStringSubmatch(line, -1) {
			fields[match[1]] = match[2]
		}
		from, err := time.Parse(time.RFC3339Nano, fields["from"])
		if err != nil {
			continue // It would excuse everything.
		}
		to, _ := time.Parse(time.RFC3339Nano, fields["to"]) // An open one has none.
		intervals = append(intervals, blindInterval{fields["queue"], from, to})
	}
	return intervals
}

// blindSpans joins the logs and status. An interval is open only if nothing has said where it ends.
func (w *world) blindSpans() checker.Spans {
	type start struct {
		queue       string
		millisecond int64
	}
	intervals := append([]blindInterval{}, w.reports.blind...)
	for _, cmd := range w.commands.all {
		intervals = append(intervals, loggedBlindIntervals(cmd.Output())...)
	}
	latest := map[start]blindInterval{}
	for _, interval := range intervals {
		key := start{interval.Queue, interval.From.UnixMilli()}
		if !interval.To.Before(latest[key].To) {
			latest[key] = interval
		}
	}
	spans := checker.Spans{}
	for _, interval := range latest {
		spans[interval.Queue] = append(spans[interval.Queue], checker.Span{From: interval.From, To: interval.To})
	}
	return spans
}

// history is what has happened so far, with what the bridge has reported.
func (w *world) history() *checker.History {
	h := w.recorder.History()
	h.Blind, h.Parked = w.blindSpans(), w.reports.parked
	return h
}
