// Package services sees an estate as its owners do: who consumes and publishes
// what, what must move together, and in which order.
package services

import (
	"cmp"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/mapper"
)

// Estate is the answer, as its JSON has it. No list in it is nil.
type Estate struct {
	// Unobserved says what the rest could not take into account, a sentence each.
	Unobserved []string   `json:"not_observed"`
	Services   []*Service `json:"services"`
	// Moves are in the order to take them in. Each service is in one.
	Moves []*Move `json:"moves"`
	// Queues are those that have twins.
	Queues []*Queue `json:"queues"`
}

// Ref names a queue or an exchange.
type Ref struct {
	Vhost string `json:"vhost"`
	Name  string `json:"name"`
}

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Vhost, other.Vhost), cmp.Compare(r.Name, other.Name))
}

// Origin tells where a service's name comes from.
type Origin string

// The origins, from the one that says least.
const (
	// FromQueue marks a stand-in for the consumers of a queue, who are not known.
	FromQueue      Origin = "queue"
	FromUser       Origin = "user"
	FromConnection Origin = "connection"
	FromConfig     Origin = "config"
)

func (o Origin) rank() int {
	return slices.Index([]Origin{FromQueue, FromUser, FromConnection, FromConfig}, o)
}

// Service is an application, with all its processes.
type Service struct {
	Name    string `json:"name"`
	NamedBy Origin `json:"named_by"`
	// Move is the Number of its move.
	Move        int      `json:"move"`
	Users       []string `json:"users"`
	Connections []string `json:"connections"`
	Libraries   []string `json:"libraries"`
	Consumes    []Ref    `json:"consumes"`
	// Listens holds the queues that it consumes and that get no twin.
	Listens []Ref `json:"listens"`
	// Unplanned holds the lasting queues that it consumes and that the plan lacks.
	Unplanned []Ref `json:"unplanned"`
	// Audited is set if an audit would have shown all that it publishes. If not, the rest may lack anything.
	Audited   bool      `json:"audited"`
	Publishes []Publish `json:"publishes"`
	Calls     []Call    `json:"calls"`
	Answers   []Answer  `json:"answers"`

	vhosts map[string]bool
}

// Publish is what a service was seen to publish to one exchange.
type Publish struct {
	// Exchange has no Name if it is the default one.
	Exchange Ref `json:"exchange"`
	Messages int `json:"messages"`
	// Queues are the lasting ones that the messages reached.
	Queues []string `json:"queues"`
}

// Call is the requests that a service was seen to send to one queue.
type Call struct {
	Queue    Ref           `json:"queue"`
	Style    traffic.Style `json:"style"`
	Requests int           `json:"requests"`
}

// Answer is the replies that a service was seen to send to another.
type Answer struct {
	// Caller is empty if the request was not observed.
	Caller  string        `json:"caller"`
	Style   traffic.Style `json:"style"`
	Replies int           `json:"replies"`
}

// Role tells why a queue moves, or why it does not.
type Role string

// The roles.
const (
	Consumed    Role = "consumed"     // by a service, or by the stand-in for one
	DeadLetters Role = "dead-letters" // it gets those of a queue that moves, and has no known consumer
	Delays      Role = "delays"       // it stays on RabbitMQ until its mechanism is replaced
	Idle        Role = "idle"         // it was seen to be empty and unused
)

// Queue is a queue that has a twin.
type Queue struct {
	Ref
	Role Role `json:"role"`
	// Stage is empty if no journal was read, or the journal does not know the queue.
	Stage string `json:"stage"`
	// Verdict is the one that it has once it is moved.
	Verdict prover.Verdict `json:"verdict"`
	// Goal is the furthest mode that it can have as things are.
	Goal mapper.Mode `json:"goal"`
	Load
	ConsumedBy []Consumer `json:"consumed_by"`
	// DeadLettersTo names the queue whose twin gets the dead letters of this one's.
	DeadLettersTo string `json:"dead_letters_to,omitempty"`
	// TakenForDelay is set if the topology makes it look like a delay queue.
	TakenForDelay bool `json:"-"`

	stage Stage
}

// Consumer is the consumers that one service has on a queue with one library.
type Consumer struct {
	Service string `json:"service"`
	// Library is empty if it was not observed, and Count is zero if none was seen connected.
	Library string `json:"library"`
	Count   int    `json:"count"`
}

// OnTarget reports whether the journal has the queue's consumers on the target.
func (q *Queue) OnTarget() bool {
	return !q.stage.Halfway && q.stage.Mode.OnTarget()
}

// Mode is the mode that the journal has the queue in, if it has any.
func (q *Queue) Mode() mapper.Mode { return q.stage.Mode }

func (q *Queue) hasConsumers() bool { return q.Consumers != nil && *q.Consumers > 0 }

func (q *Queue) services() (names []string) {
	for _, c := range q.ConsumedBy {
		names = append(names, c.Service)
	}
	return sorted(names)
}

// Analyse finds the services and their order of moves. The same input gives the same answer.
func Analyse(in Input) *Estate {
	r := newRoster(in)
	e := &Estate{Unobserved: append([]string{}, r.unobserved...), Services: []*Service{}, Queues: append([]*Queue{}, r.queues...)}
	for _, name := range slices.Sorted(maps.Keys(r.services)) {
		e.Services = append(e.Services, r.services[name])
	}
	e.Moves = planMoves(r, e.Services)
	return e
}

// Service finds a service, or returns nil.
func (e *Estate) Service(name string) *Service {
	i, found := slices.BinarySearchFunc(e.Services, name, func(s *Service, name string) int { return cmp.Compare(s.Name, name) })
	if !found {
		return nil
	}
	return e.Services[i]
}

// Queue finds a queue that has a twin, or returns nil.
func (e *Estate) Queue(ref Ref) *Queue {
	i, found := slices.BinarySearchFunc(e.Queues, ref, func(q *Queue, ref Ref) int { return q.compare(ref) })
	if !found {
		return nil
	}
	return e.Queues[i]
}

// Move returns the move with that Number.
func (e *Estate) Move(number int) *Move { return e.Moves[number-1] }

// sorted returns each item once, and never nil.
func sorted[T cmp.Ordered](items []T) []T {
	return append([]T{}, slices.Compact(slices.Sorted(slices.Values(items)))...)
}

func sortedRefs(refs []Ref) []Ref {
	return append([]Ref{}, slices.Compact(slices.SortedFunc(slices.Values(refs), Ref.compare))...)
}
