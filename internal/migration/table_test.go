package migration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

var (
	allStages = []journal.Stage{
		journal.Mirrored, journal.Emptying, journal.Draining, journal.Moving, journal.Moved, journal.Adopted, journal.Returning, journal.Skipped,
	}
	allModes = []mapper.Mode{mapper.Mirror, mapper.Drain, mapper.Moved, mapper.Skip}
)

func TestEveryStageReachesEveryModeInTheTablesOrder(t *testing.T) {
	taken := map[int]bool{}
	for _, stage := range allStages {
		for _, mode := range allModes {
			for _, unfinished := range []bool{false, true} {
				at := position{stage: stage, mode: mode, unfinished: unfinished}
				end, last := stage, -1
				for _, i := range path(at) {
					if i <= last || moves[i].from != end {
						t.Fatalf("%+v: the path %v does not follow the table", at, path(at))
					}
					end, last, taken[i] = moves[i].to, i, true
				}
				// The config alone skips a mirrored queue.
				if end == journal.Adopted || !end.Rests(mode) && (end != journal.Mirrored || mode != mapper.Skip) {
					t.Errorf("%+v ends at %s", at, end)
				}
				if again := path(position{stage: end, mode: mode}); len(again) > 0 {
					t.Errorf("%+v: a second cutover takes %v", at, again)
				}
			}
		}
	}
	if len(taken) != len(moves) {
		t.Errorf("%d of the %d moves are ever taken", len(taken), len(moves))
	}
}

// brokers is a model of what one queue's messages depend on. It knows what each
// action does, and nothing of the order in which the table takes them.
type brokers struct {
	stage journal.Stage

	legacyBound, subscribed bool
	// mirrorSettings may expire what the twin holds. Real ones may dead-letter it.
	mirrorSettings bool
	// The twin may hold copies of the legacy queue's messages, or messages that nothing else has.
	copies, originals bool
	// unseen is set while the legacy queue may hold messages that the tap never had,
	// and returning while the return queue may hold some that the twin has missed.
	unseen, returning bool
	// tapOnly is set while the tap or the parked queue may hold messages that the legacy queue never had.
	tapOnly, parkedTapOnly bool
}

func (b brokers) fedByTap() bool { return b.stage.Mode().Tapped() }

// live lets traffic flow.
func (b brokers) live() brokers {
	b.copies = b.copies || b.stage == journal.Mirrored || b.subscribed && b.stage == journal.Emptying
	b.originals = b.originals || b.stage.Drains() || b.stage == journal.Adopted
	b.unseen = b.unseen || b.legacyBound && !b.fedByTap()
	b.returning = b.returning || !b.subscribed
	b.tapOnly = b.tapOnly || !b.legacyBound && b.fedByTap()
	b.parkedTapOnly = b.parkedTapOnly || b.tapOnly
	return b
}

// act returns the brokers after the action, or what it would destroy.
func (b brokers) act(a action) (brokers, string) {
	switch a {
	case unsubscribe:
		b.subscribed = false
	case subscribe, complete:
		b.subscribed, b.mirrorSettings = true, false
	case realSettings:
		b.subscribed, b.mirrorSettings = false, false
	case mirrorSettings:
		b.subscribed, b.mirrorSettings = true, true
	case discard:
		if b.originals {
			return b, "originals are discarded"
		}
		b.copies = false
	case putBack:
		b.originals = false
	case unbind:
		if b.returning {
			return b, "the return queue's messages lose their way to the twin"
		}
		b.legacyBound = false
	case rebind:
		b.legacyBound, b.tapOnly = true, false
	case assignParked:
		b.parkedTapOnly = false
	case flushReturn:
		b.returning = false
	case awaitEmpty:
		b.unseen = false
	default:
	}
	return b, ""
}

// harm tells how the brokers lose or double messages as they stand.
func (b brokers) harm() string {
	switch {
	case b.stage == journal.Skipped:
		return ""
	case !b.legacyBound && !b.stage.OwnsBindings():
		return "neither the legacy queue nor the tap gets its messages"
	case !b.legacyBound && !b.subscribed:
		return "what is published on the target reaches nothing"
	case b.originals && (b.mirrorSettings || !b.stage.HoldsOriginals()):
		return "originals are taken for copies"
	case b.copies && (b.stage.Drains() || !b.mirrorSettings):
		return "copies are taken for originals"
	case b.stage.Drains() && b.mirrorSettings:
		return "it drains into a twin that may expire it"
	case b.unseen && b.stage == journal.Moved:
		return "the legacy queue's backlog is taken for duplicates"
	case (b.tapOnly || b.parkedTapOnly) && !b.fedByTap():
		return "what only the tap had is no longer sent"
	default:
		return ""
	}
}

// Each cutover, to any mode, may be killed after any step, and another follow it.
func TestNoInterruptionOfAnyCutoverDoesHarm(t *testing.T) {
	history := map[brokers]string{}
	var open []brokers
	reach := func(b brokers, how string) brokers {
		b = b.live()
		if harm := b.harm(); harm != "" {
			t.Fatalf("%s: %s", how, harm)
		}
		if _, seen := history[b]; !seen && b.stage != journal.Skipped {
			history[b], open = how, append(open, b)
		}
		return b
	}
	reach(brokers{stage: journal.Mirrored, legacyBound: true, subscribed: true, mirrorSettings: true}, "mirrored")
	reach(brokers{stage: journal.Draining, legacyBound: true}, "first draining")
	reach(brokers{stage: journal.Adopted, subscribed: true}, "adopted")
	reach(brokers{stage: journal.Adopted, subscribed: true, legacyBound: true, unseen: true}, "adopted while bound")
	for ; len(open) > 0; open = open[1:] {
		start := open[0]
		if start.stage == journal.Moved {
			redeclared := start
			redeclared.legacyBound = true
			reach(redeclared, history[start]+"; bound again")
		}
		for _, mode := range allModes {
			b, how := start, fmt.Sprintf("%s; to %s:", history[start], mode)
			unfinished := b.stage == journal.Draining && b.subscribed || b.stage == journal.Moved && b.legacyBound
			for _, i := range path(position{stage: b.stage, mode: mode, unfinished: unfinished}) {
				for _, a := range moves[i].actions {
					var destroyed string
					how += " " + string(a) + ","
					if b, destroyed = b.act(a); destroyed != "" {
						t.Fatalf("%s: %s", how, destroyed)
					}
					b = reach(b, how)
				}
				b.stage, how = moves[i].to, how+" store "+string(moves[i].to)+","
				b = reach(b, how)
			}
			if b.stage != journal.Skipped && mode != mapper.Skip && b.subscribed != mode.Tapped() {
				t.Errorf("%s ends with subscribed = %t", how, b.subscribed)
			}
		}
	}
	for _, stage := range slices.DeleteFunc(slices.Clone(allStages), func(s journal.Stage) bool { return s == journal.Skipped }) {
		found := false
		for b := range history {
			found = found || b.stage == stage
		}
		if !found {
			t.Errorf("no sequence reaches the stage %s", stage)
		}
	}
}
