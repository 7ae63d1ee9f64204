// Package traffic holds what an audit saw, as its JSON has it.
package traffic

import (
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/mapper"
)

// FormatVersion changes only when a field of the JSON changes its meaning.
const FormatVersion = 1

// Report is what an audit saw.
type Report struct {
	FormatVersion int     `json:"format_version"`
	Vhosts        []Vhost `json:"vhosts"`
}

// Vhost is the traffic of one vhost.
type Vhost struct {
	Name     string `json:"name"`
	Messages int    `json:"messages"`
	// TracesMissed is set if the audit fell behind, so that the counts are too low.
	TracesMissed bool    `json:"traces_missed"`
	Queues       []Queue `json:"queues"`
	// Flags are those that belong to no listed queue.
	Flags Flags `json:"flags"`
	// Seconds is how long the audit listened. An older audit's file has zero.
	Seconds float64 `json:"seconds"`
	// KeyLengths lets a promise be judged that the audit's config did not make.
	KeyLengths []KeyLength `json:"key_lengths"`
	// KeyPromises has the exchanges with traffic for which the audit's config had a key template.
	KeyPromises []KeyPromise `json:"key_promises,omitempty"`
	// Clients is nil in an older audit's file: they were not observed.
	Clients *Clients `json:"clients,omitempty"`
}

// KeyLength counts the messages to an exchange whose keys had a number of words.
type KeyLength struct {
	Exchange string `json:"exchange"`
	Words    int    `json:"words"`
	Messages int    `json:"messages"`
	Example  string `json:"example"`
}

// Queue is the traffic of one queue.
type Queue struct {
	Name string      `json:"name"`
	Mode mapper.Mode `json:"mode"` // empty if the plan lacks the queue
	// Messages is how many RabbitMQ gave it. Of those, the twin would get
	// Subscribed by subscription and ByName by its name.
	Messages   int   `json:"messages"`
	Subscribed int   `json:"subscribed"`
	ByName     int   `json:"straight"`
	Flags      Flags `json:"flags"`
	// IfMirrored are the flags that it was spared only for being drained, skipped or not in the plan.
	IfMirrored Flags `json:"if_mirrored,omitempty"`
}

// Vhost returns the traffic of a vhost, or nil if it was not audited. r may be nil.
func (r *Report) Vhost(name string) *Vhost {
	if r == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Vhosts, func(v Vhost) bool { return v.Name == name }); i >= 0 {
		return &r.Vhosts[i]
	}
	return nil
}

// Duration is how long the audit listened, as a person would say it.
func (v *Vhost) Duration() time.Duration {
	exact := time.Duration(v.Seconds * float64(time.Second))
	if exact < time.Second {
		return exact.Round(time.Millisecond)
	}
	return exact.Round(time.Second)
}

// Messages is the number of messages seen.
func (r *Report) Messages() (n int) {
	for _, v := range r.Vhosts {
		n += v.Messages
	}
	return n
}

// Flagged is the number of flags raised.
func (r *Report) Flagged() (n int) {
	for _, v := range r.Vhosts {
		n += len(v.Flags)
		for _, q := range v.Queues {
			n += len(q.Flags)
		}
	}
	return n
}
