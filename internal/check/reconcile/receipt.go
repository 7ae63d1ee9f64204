package reconcile

import (
	"slices"
	"time"
)

// Receipt tells, for each queue, whether its twin got what it got. It holds no secret.
type Receipt struct {
	FormatVersion int `json:"format_version"`
	// Method is "counters" or "trace".
	Method string `json:"method"`
	// Version is that of topicbridge.
	Version string  `json:"topicbridge_version"`
	Passed  bool    `json:"passed"`
	Vhosts  []Vhost `json:"vhosts"`
	// Assumptions are what the method cannot show.
	Assumptions []string `json:"assumptions"`
}

// Vhost is the receipt of one vhost.
type Vhost struct {
	Name     string   `json:"name"`
	RabbitMQ RabbitMQ `json:"rabbitmq"`
	Target   Target   `json:"target"`
	// From and To are zero if no window was observed.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Tap and Parked are the backlogs that the queues share.
	Tap    Backlog `json:"tap"`
	Parked Backlog `json:"parked"`
	// Problems keep messages from arriving, whatever the queues' counts say.
	Problems []string `json:"problems"`
	Queues   []Queue  `json:"queues"`
}

// RabbitMQ identifies the source.
type RabbitMQ struct {
	Cluster string `json:"cluster"`
	Version string `json:"version"`
	API     string `json:"api"`
}

// Target identifies the place of the twins.
type Target struct {
	VPN string `json:"vpn"`
	API string `json:"api"`
}

// Backlog counts messages that had not arrived, at each end of the window.
type Backlog struct {
	AtStart int64 `json:"at_start"`
	AtEnd   int64 `json:"at_end"`
}

// Verdict is the answer for a queue. The zero value does not pass.
type Verdict string

// The verdicts.
const (
	Exact           Verdict = "exact"
	WithinTolerance Verdict = "within-tolerance"
	NoTraffic       Verdict = "no-traffic"
	Missing         Verdict = "missing"
	Extra           Verdict = "extra"
	Behind          Verdict = "behind"
	CannotTell      Verdict = "cannot-tell"
)

// matches reports whether messages were routed, and have arrived.
func (v Verdict) matches() bool { return v == Exact || v == WithinTolerance }

func (v Verdict) passes() bool { return v.matches() || v == NoTraffic }

// Queue is the receipt of one queue.
type Queue struct {
	Name    string  `json:"name"`
	Twin    string  `json:"twin"`
	Stage   string  `json:"stage"`
	Verdict Verdict `json:"verdict"`
	// Routed is what RabbitMQ gave the queue, and Taken what the twin took in. They are null if they were not seen.
	Routed *int64 `json:"routed"`
	Taken  *int64 `json:"taken"`
	// Tolerance is how many messages could be missing or extra without showing.
	Tolerance int64 `json:"tolerance"`
	// Difference is how many at least are missing, extra or behind.
	Difference int64 `json:"difference"`
	// Waiting is what its overflow queue held, or its legacy queue while that is drained.
	Waiting Backlog `json:"waiting"`
	// Reasons say why, or what to look at.
	Reasons []string `json:"reasons"`
	// Messages names some of those that a trace found missing or extra.
	Messages []Message `json:"messages,omitempty"`
}

// Message is one that RabbitMQ routed and the twin got a different number of times.
type Message struct {
	Exchange      string `json:"exchange"`
	RoutingKey    string `json:"routing_key"`
	MessageID     string `json:"message_id,omitempty"`
	CorrelationID string `json:"correlation_id,omitempty"`
	Size          int    `json:"size"`
	// FirstSeen is when either broker first showed it.
	FirstSeen time.Time `json:"first_seen"`
	Routed    int64     `json:"routed"`
	Taken     int64     `json:"taken"`
}

func (q Queue) with(verdict Verdict, reasons ...string) Queue {
	q.Verdict, q.Reasons = verdict, append(append([]string{}, q.Reasons...), reasons...)
	return q
}

func (v Vhost) passes() bool {
	return len(v.Problems) == 0 && !slices.ContainsFunc(v.Queues, func(q Queue) bool { return !q.Verdict.passes() })
}

func (r *Receipt) hasFault() bool {
	return slices.ContainsFunc(r.Vhosts, func(v Vhost) bool { return !v.passes() })
}

// hasMatch reports whether any message is known to have arrived. A window without one shows nothing.
func (r *Receipt) hasMatch() bool {
	return slices.ContainsFunc(r.Vhosts, func(v Vhost) bool {
		return slices.ContainsFunc(v.Queues, func(q Queue) bool { return q.Verdict.matches() })
	})
}
