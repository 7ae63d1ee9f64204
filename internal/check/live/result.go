package live

import (
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
)

// formatVersion changes only when a field of the JSON changes its meaning.
const formatVersion = 1

// Result is the outcome of a check, as its JSON has it. No list in it is nil.
type Result struct {
	FormatVersion int            `json:"format_version"`
	Passed        bool           `json:"passed"`
	Require       prover.Verdict `json:"require"`
	Target        string         `json:"target"`
	// Seed is nil if the probes were given.
	Seed    *uint64 `json:"seed"`
	Summary Summary `json:"summary"`
	Vhosts  []Vhost `json:"vhosts"`
}

// Summary adds up the vhosts. It counts each queue under its status.
type Summary struct {
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	Unreached int `json:"unreached"`
	Skipped   int `json:"skipped"`
	Probes    int `json:"probes"`
	Unsent    int `json:"unsent"`
	Bindings  int `json:"bindings"`
	Exercised int `json:"bindings_exercised"`
}

// Vhost is the part of a Result about one vhost.
type Vhost struct {
	Name      string   `json:"name"`
	Probes    int      `json:"probes"`
	Bindings  int      `json:"bindings"`
	Exercised int      `json:"bindings_exercised"`
	Queues    []Queue  `json:"queues"`
	Unsent    []Unsent `json:"unsent"`
}

// Unsent is a given message that could not serve as a probe.
type Unsent struct {
	probe.Probe
	Reason string `json:"reason"`
}

type status string

const (
	passed    status = "passed"
	failed    status = "failed"
	unreached status = "unreached" // no probe came to it, so it does not count as checked
	skipped   status = "skipped"
)

// Queue is what a queue and its twin got.
type Queue struct {
	Name    string         `json:"name"`
	Status  status         `json:"status"`
	Verdict prover.Verdict `json:"verdict,omitempty"`
	// RabbitMQ and Twin count what was read back with the bridge running.
	RabbitMQ int `json:"rabbitmq"`
	Twin     int `json:"twin"`
	// Subscribed, ByName and Parked are the bridge's account of its copies.
	Subscribed uint64 `json:"subscribed"`
	ByName     uint64 `json:"direct"`
	Parked     uint64 `json:"parked"`
	// OnTopic counts what the twin got of the probes published to their topics,
	// and NeedBridge those that the plan leaves to the bridge.
	OnTopic    int       `json:"on_topic"`
	NeedBridge int       `json:"need_bridge"`
	Problems   []Problem `json:"problems"`
}

type kind string

const (
	kindMissing        = kind(prover.Missing)
	kindExtra          = kind(prover.Extra)
	kindAltered   kind = "altered"
	kindReordered kind = "reordered"
	kindUnknown   kind = "unknown"
)

// Problem is one way in which a queue failed, Count times.
type Problem struct {
	Kind    kind     `json:"kind"`
	Detail  string   `json:"detail"`
	Count   int      `json:"count"`
	Witness *Witness `json:"witness,omitempty"`
}

// Witness is the shortest probe that shows a problem.
type Witness struct {
	probe.Probe
	// Topic is without the scratch root.
	Topic string `json:"topic"`
}

func newResult(vhosts []Vhost, o Options, configuredTarget bool) *Result {
	r := &Result{FormatVersion: formatVersion, Require: o.Require, Target: "embedded sandbox", Vhosts: vhosts}
	if configuredTarget {
		r.Target = "configured target"
	}
	if len(o.Messages) == 0 {
		r.Seed = &o.Seed
	}
	s := &r.Summary
	tally := map[status]*int{passed: &s.Passed, failed: &s.Failed, unreached: &s.Unreached, skipped: &s.Skipped}
	for _, v := range vhosts {
		s.Probes += v.Probes
		s.Unsent += len(v.Unsent)
		s.Bindings += v.Bindings
		s.Exercised += v.Exercised
		for _, q := range v.Queues {
			*tally[q.Status]++
		}
	}
	r.Passed = s.Failed == 0 && s.Passed > 0
	return r
}

// Checked is the number of queues that passed or failed.
func (r *Result) Checked() int { return r.Summary.Passed + r.Summary.Failed }
