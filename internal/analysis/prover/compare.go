package prover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Change is what a new topology does to a queue. The zero value is none, and never passes.
type Change string

// The changes.
const (
	Unchanged     Change = "unchanged"
	Gains         Change = "gains" // and provably loses nothing
	Loses         Change = "loses"
	GainsAndLoses Change = "gains_and_loses"
	Unproven      Change = "unknown"
	Added         Change = "added"
	Removed       Change = "removed"
)

// VhostChange is what a new topology does to the queues of a vhost.
type VhostChange struct {
	Name string
	// Before and After are nil where the topology lacks the vhost.
	Before, After *amqpside.Vhost
	Queues        []QueueChange // sorted by name
	// Ties names the exchanges and queues whose routing depends on which policy RabbitMQ picks.
	Ties []string
	// Undeclared names the exchanges and queues that are bound and not declared. They are taken to exist.
	Undeclared []string
}

// QueueChange is the judgement of one queue.
type QueueChange struct {
	Name   string
	Change Change
	// Gained is a message that only the new topology brings, and Lost one that only the old one does.
	Gained, Lost *Delivery
	// Doubt tells why there may be a gain or a loss that is not shown.
	Doubt string
	// OneKey is set if a message with CC or BCC keys might show a change that no other does.
	OneKey bool
}

// Compare judges, for every possible message, whether each queue gets from one
// topology what it gets from the other. It takes no promise about keys.
func Compare(before, after *amqpside.Topology) ([]VhostChange, error) {
	var changes []VhostChange
	for _, name := range namesIn(before.Vhosts, after.Vhosts, func(v amqpside.Vhost) string { return v.Name }) {
		change, err := compareVhost(name, before, after)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func compareVhost(name string, before, after *amqpside.Topology) (VhostChange, error) {
	change := VhostChange{Name: name, Before: findVhost(before, name), After: findVhost(after, name)}
	oldVhost, newVhost := *cmp.Or(change.Before, &amqpside.Vhost{Name: name}), *cmp.Or(change.After, &amqpside.Vhost{Name: name})
	judge := func(oldVhost, newVhost amqpside.Vhost) ([]QueueChange, error) {
		completeOld, undeclaredInOld := withBoundEnds(oldVhost, amqpside.Vhost{})
		completeNew, undeclaredInNew := withBoundEnds(newVhost, oldVhost)
		s := newSolver()
		was, err := newSide(s, &completeOld, before.Shovels)
		if err != nil {
			return nil, fmt.Errorf("vhost %q of the old topology: %w", name, err)
		}
		is, err := newSide(s, &completeNew, after.Shovels)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", name, err)
		}
		s.seal()
		change.Ties, change.Undeclared = slices.Concat(is.ties, was.ties), slices.Concat(undeclaredInNew, undeclaredInOld)
		return compareQueues(was, is), nil
	}

	surelyOld, surelyNew := withShovelQueues(oldVhost, localSources(before.ShovelSources)), withShovelQueues(newVhost, localSources(after.ShovelSources))
	queues, err := judge(surelyOld, surelyNew)
	if err != nil {
		return change, err
	}
	possiblyOld, possiblyNew := withShovelQueues(oldVhost, before.ShovelSources), withShovelQueues(newVhost, after.ShovelSources)
	if len(possiblyOld.Bindings) > len(surelyOld.Bindings) || len(possiblyNew.Bindings) > len(surelyNew.Bindings) {
		possibly, err := judge(possiblyOld, possiblyNew)
		if err != nil {
			return change, err
		}
		queues = doubtingShovels(queues, possibly)
	}
	change.Queues = slices.DeleteFunc(queues, isIdleShovelQueue)
	return change, nil
}

func findVhost(t *amqpside.Topology, name string) *amqpside.Vhost {
	if i := slices.IndexFunc(t.Vhosts, func(v amqpside.Vhost) bool { return v.Name == name }); i >= 0 {
		return &t.Vhosts[i]
	}
	return nil
}

// namesIn sorts the names that either list has.
func namesIn[T any](a, b []T, nameOf func(T) string) []string {
	var names []string
	for _, item := range slices.Concat(a, b) {
		names = append(names, nameOf(item))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func compareQueues(was, is *side) []QueueChange {
	losses, gains := newContrast(was, is), newContrast(is, was)
	purse := newPurse(len(was.vhost.Bindings) + len(is.vhost.Bindings))
	var changes []QueueChange
	for _, name := range namesIn(was.vhost.Queues, is.vhost.Queues, func(q amqpside.Queue) string { return q.Name }) {
		before, after := was.queues[name], is.queues[name]
		if before == nil && after.Exclusive {
			continue // a broker lists these, and no export does
		}
		look := func(c *contrast) (found surplus) {
			own := budgetPerBinding * (1 + len(was.bindingsTo[name]) + len(is.bindingsTo[name]))
			if !purse.fund(c.solver, own, func() { found = c.surplusOf(name) }) {
				found.doubt = overBudget
			}
			return found
		}
		lost, gained := look(losses), look(gains)
		q := QueueChange{Name: name, Gained: gained.witness, Lost: lost.witness}
		switch {
		case before == nil:
			q.Change = Added
		case after == nil:
			q.Change = Removed
		default:
			q.Doubt = cmp.Or(lost.doubt, gained.doubt)
			q.Change = q.judge()
			q.OneKey = q.Lost == nil && (lost.oneKey || q.Gained == nil && gained.oneKey)
		}
		changes = append(changes, q)
	}
	return changes
}

func (q QueueChange) judge() Change {
	switch {
	case q.Lost != nil && q.Gained != nil:
		return GainsAndLoses
	case q.Lost != nil:
		return Loses
	case q.Doubt != "":
		return Unproven
	case q.Gained != nil:
		return Gains
	default:
		return Unchanged
	}
}
