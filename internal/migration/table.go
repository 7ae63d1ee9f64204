// Package migration changes what a vhost's migration stands at: it cuts queues
// over, provisions the target by their stages, and removes the tap.
package migration

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// action is something that a cutover does between two stages. Each can be repeated.
type action string

const (
	unsubscribe    action = "remove the twin's subscriptions"
	discard        action = "discard the twin's copies"
	realSettings   action = "give the twin its real settings"
	awaitQuiet     action = "wait for the backlog, and watch for default-exchange traffic"
	assignParked   action = "write down whom parked messages are owed to"
	subscribe      action = "switch the twin's subscriptions on"
	complete       action = "check that the twin has every subscription"
	flushReturn    action = "flush the return queue"
	unbind         action = "unbind the legacy queue"
	awaitEmpty     action = "wait for the legacy queue to empty"
	rebind         action = "bind the legacy queue again, and flush the tap"
	returnByName   action = "return what is sent to the twin by name"
	putBack        action = "put what the twin holds back into the legacy queue"
	mirrorSettings action = "give the twin its subscriptions and mirror settings"
)

// move takes a queue from one stage to the next. Its actions are taken once the tap has
// been flushed at from, and to is stored after the last. So a cutover that is killed
// leaves each queue at a stage from which any mode can be reached.
type move struct {
	from, to journal.Stage
	actions  []action
	// storing says what storing the new stage brings about.
	storing string
}

// beginsOriginals reports whether the twin takes originals after the move, and did not before.
func (m move) beginsOriginals() bool {
	return m.from == journal.Skipped || m.from == journal.Emptying && m.to == journal.Draining
}

// moves are in the order in which a cutover takes them, each for all its queues at once.
var moves = []move{
	{from: journal.Skipped, to: journal.Draining, actions: []action{realSettings}, storing: "start draining the legacy queue"},
	{from: journal.Skipped, to: journal.Adopted, actions: []action{subscribe}, storing: "feed the twin from the tap"},
	{from: journal.Mirrored, to: journal.Emptying, storing: "stop feeding the twin, and flush the tap"},
	{from: journal.Emptying, to: journal.Draining, actions: []action{unsubscribe, discard, realSettings}, storing: "start draining the legacy queue"},
	{from: journal.Emptying, to: journal.Mirrored, actions: []action{mirrorSettings}, storing: "mirror again"},

	{from: journal.Adopted, to: journal.Moving, storing: "feed the twin from the legacy queue too"},
	{from: journal.Moved, to: journal.Moving, storing: "feed the twin from the legacy queue too"},
	{from: journal.Moving, to: journal.Draining, actions: []action{rebind, assignParked}, storing: "feed the twin from the legacy queue alone"},
	{from: journal.Draining, to: journal.Returning, storing: "stop feeding the twin, and flush the tap"},
	{from: journal.Returning, to: journal.Mirrored, actions: []action{unsubscribe, returnByName, putBack, mirrorSettings}, storing: "mirror again"},
	{from: journal.Returning, to: journal.Draining, actions: []action{realSettings}, storing: "feed the twin from the legacy queue again"},
	{from: journal.Draining, to: journal.Draining, actions: []action{unsubscribe, realSettings}, storing: "go on draining the legacy queue"},

	{from: journal.Draining, to: journal.Moving, actions: []action{awaitQuiet, assignParked, subscribe}, storing: "feed the twin from the tap too"},
	{from: journal.Moving, to: journal.Moved, actions: []action{complete, flushReturn, unbind, awaitEmpty}, storing: "leave the twin to the tap"},

	{from: journal.Draining, to: journal.Skipped, storing: "stop feeding the twin for good"},
	{from: journal.Returning, to: journal.Skipped, storing: "stop feeding the twin for good"},
	{from: journal.Moving, to: journal.Skipped, storing: "give up the queue's bindings for good"},
	{from: journal.Moved, to: journal.Skipped, storing: "give up the queue's bindings for good"},
	{from: journal.Adopted, to: journal.Skipped, storing: "give up the queue's bindings for good"},
}

// nextStage gives, for a stage and a mode, the stage that comes next. A missing entry is the end.
var nextStage = map[journal.Stage]map[mapper.Mode]journal.Stage{
	journal.Mirrored:  {mapper.Drain: journal.Emptying, mapper.Moved: journal.Emptying},
	journal.Emptying:  {mapper.Mirror: journal.Mirrored, mapper.Drain: journal.Draining, mapper.Moved: journal.Draining, mapper.Skip: journal.Mirrored},
	journal.Draining:  {mapper.Mirror: journal.Returning, mapper.Moved: journal.Moving, mapper.Skip: journal.Skipped},
	journal.Moving:    {mapper.Mirror: journal.Draining, mapper.Drain: journal.Draining, mapper.Moved: journal.Moved, mapper.Skip: journal.Skipped},
	journal.Moved:     {mapper.Mirror: journal.Moving, mapper.Drain: journal.Moving, mapper.Skip: journal.Skipped},
	journal.Adopted:   {mapper.Mirror: journal.Moving, mapper.Drain: journal.Moving, mapper.Moved: journal.Moving, mapper.Skip: journal.Skipped},
	journal.Returning: {mapper.Mirror: journal.Mirrored, mapper.Drain: journal.Draining, mapper.Moved: journal.Draining, mapper.Skip: journal.Skipped},
	journal.Skipped:   {mapper.Mirror: journal.Draining, mapper.Drain: journal.Draining, mapper.Moved: journal.Adopted},
}

// position is what decides a queue's path.
type position struct {
	stage journal.Stage
	mode  mapper.Mode
	// unfinished is set if the brokers do not match the stage: a moved legacy queue is
	// bound again, or a draining twin, or the return queue on its behalf, is still subscribed.
	unfinished bool
}

// path returns the indexes in moves that take a queue to its mode, in ascending order.
func path(at position) (indexes []int) {
	take := func(to journal.Stage) {
		indexes = append(indexes, slices.IndexFunc(moves, func(m move) bool { return m.from == at.stage && m.to == to }))
		// Only a move's own actions remove subscriptions, and they come before its stage.
		at.unfinished, at.stage = at.stage == journal.Moving && to == journal.Draining, to
	}
	if at.stage == journal.Moved && at.mode == mapper.Moved && at.unfinished {
		take(journal.Moving)
	}
	for nextStage[at.stage][at.mode] != "" {
		take(nextStage[at.stage][at.mode])
	}
	if at.stage == journal.Draining && at.unfinished {
		take(journal.Draining)
	}
	return indexes
}
