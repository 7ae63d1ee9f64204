package script

import (
	"fmt"
	"strings"
)

// The exchanges.
const (
	// Events is a topic exchange, and the one that may have a return path.
	Events = "events"
	// Jobs is a direct exchange.
	Jobs = "jobs"
)

// The queues that differ from the others.
const (
	// Work retries what its consumer rejects, by way of Wait.
	Work = "work"
	// Wait holds Work's retries for a while. It has no consumer, and always has Work's mode.
	Wait = "wait"
	// Late is first declared during the run, and stays mirrored.
	Late = "late"
)

// Route is an exchange with a routing key or a binding key.
type Route struct{ Exchange, Key string }

func (r Route) String() string { return r.Exchange + ":" + r.Key }

var (
	// Queues are those that have a consumer.
	Queues = []string{"orders", "billing", Work, Late}

	// Published is where producers send.
	Published = []Route{
		{Events, "order.new"}, {Events, "order.paid"}, {Events, "order.new.eu"},
		{Events, "user.new"}, {Events, "user.paid.eu"},
		{Jobs, "print"}, {Jobs, "mail"},
	}

	// Unusual is where oversized messages and odd headers are sent. Each binding of Events matches one.
	Unusual = []Route{{Events, "order.odd"}, {Events, "odd.new"}, {Events, "user.odd.eu"}}

	movable = []string{"orders", "billing", Work}

	// Some overlap, and subscriptions cannot say "#.eu" exactly.
	bindable = []Route{
		{Events, "order.*"}, {Events, "order.#"}, {Events, "*.new"}, {Events, "#.eu"}, {Events, "user.#"},
		{Jobs, "print"}, {Jobs, "mail"},
	}
)

// Mode is a queue's mode. A cutover passes through those between its start and its goal.
type Mode int

// The modes, in order.
const (
	Mirror Mode = iota
	Drain
	Moved
)

func (m Mode) String() string { return [...]string{"mirror", "drain", "moved"}[m] }

// Config is what differs between one config file and another.
type Config struct {
	// Version names the definitions export that goes with it, which is taken at its first use.
	Version int
	// Modes leaves out some mirrored queues.
	Modes map[string]Mode
	// Skip names a queue to skip, if any.
	Skip string
	// NoReturn leaves out the return path of an estate that has one.
	NoReturn bool
	Taxonomy Taxonomy
}

func (c Config) String() string {
	words := []string{fmt.Sprintf("v%d", c.Version)}
	for _, queue := range movable {
		if queue == c.Skip {
			words = append(words, queue+"=skip")
		} else {
			words = append(words, fmt.Sprintf("%s=%s", queue, c.Modes[queue]))
		}
	}
	if c.NoReturn {
		words = append(words, "no return")
	}
	return "{" + strings.Join(append(words, c.Taxonomy.words()...), " ") + "}"
}

// Estate is what stays the same throughout a run, and how it starts.
type Estate struct {
	// File is whether configs name a definitions file. Otherwise they follow the broker.
	File bool
	// Return is whether Events has a return path, and producers on the target.
	Return bool
	// EventExchange is whether the bridge's user may use RabbitMQ's event exchange.
	EventExchange bool
	// Priorities is whether messages have them.
	Priorities bool
	// Quorum tells quorum queues from classic ones.
	Quorum map[string]bool
	// Bindings are each queue's at the start.
	Bindings map[string][]Route
	// Taxonomy is the first config's. Producers on the target never use another.
	Taxonomy Taxonomy
}
