package checker

import "fmt"

// Kind is a way of breaking a promise.
type Kind string

// The kinds of fault.
const (
	Lost       Kind = "never reached the consumer"
	NotCopied  Kind = "never reached the mirrored twin"
	Stray      Kind = "arrived without ever being bound for"
	Duplicated Kind = "arrived more often than the bounds allow"
)

// Fault is one broken promise.
type Fault struct {
	Kind Kind
	Arrival
}

// Tally counts what became of the messages that were owed to one side. Each message counts once for each queue.
type Tally struct {
	Arrived, Parked, Blind, Missing int
	// Excusable counts those, arrived or not, that a blind interval would have excused.
	Excusable int
}

// Owed is the number of messages that had to be accounted for.
func (t Tally) Owed() int { return t.Arrived + t.Parked + t.Blind + t.Missing }

func (t Tally) String() string {
	return fmt.Sprintf("%d owed: %d arrived, %d parked, %d blind, %d missing (%d within blind intervals)",
		t.Owed(), t.Arrived, t.Parked, t.Blind, t.Missing, t.Excusable)
}

func (t *Tally) add(other Tally) {
	t.Arrived += other.Arrived
	t.Parked += other.Parked
	t.Blind += other.Blind
	t.Missing += other.Missing
	t.Excusable += other.Excusable
}

// Counts shows how much was checked, and how much was excused.
type Counts struct {
	Confirmed        int
	Consumers, Twins Tally
	// May counts what a queue was free to get or not. Duplicates counts the consumers' extra arrivals.
	May, Duplicates int
}

// Add adds the counts of another run.
func (c *Counts) Add(other Counts) {
	c.Confirmed += other.Confirmed
	c.Consumers.add(other.Consumers)
	c.Twins.add(other.Twins)
	c.May += other.May
	c.Duplicates += other.Duplicates
}

func (c Counts) String() string {
	return fmt.Sprintf("%d confirmed, %d may, %d duplicates\n  consumers       %s\n  mirrored twins  %s",
		c.Confirmed, c.May, c.Duplicates, c.Consumers, c.Twins)
}

// Verdict is the account of a run. Faults are in the order of their messages.
type Verdict struct {
	Counts
	Faults []Fault
}
