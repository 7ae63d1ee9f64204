// Package report joins a plan with its proofs and findings, and presents them
// to people and to programs.
package report

import (
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// formatVersion changes only when a field of the JSON changes its meaning.
const formatVersion = 1

// Report is a plan as its JSON has it. No list in it is nil.
type Report struct {
	FormatVersion int     `json:"format_version"`
	Summary       Summary `json:"summary"`
	// Assumptions are what the verdicts rest on.
	Assumptions []string           `json:"assumptions"`
	Findings    []findings.Finding `json:"findings"`
	Vhosts      []Vhost            `json:"vhosts"`

	// Flags and TrafficFiles are repeated in the commands that the report advises.
	Flags        Flags    `json:"-"`
	TrafficFiles []string `json:"-"`
	// All keeps text and Markdown from folding anything.
	All bool `json:"-"`

	// audited is set if the plan had an audit's traffic.
	audited bool
	// knowsRabbitMQ is set if the source has an address, and not only a file.
	knowsRabbitMQ bool
	knowsTarget   bool
}

// Summary counts each queue once.
type Summary struct {
	Queues  int `json:"queues"`
	Exact   int `json:"exact"`
	Bridged int `json:"bridged"`
	Differs int `json:"differs"`
	Unknown int `json:"unknown"`
	// Unbound queues are exact only because no binding leads to them.
	Unbound int `json:"unbound"`
	Skipped int `json:"skipped"`
}

// Vhost is the part of a Report about one vhost.
type Vhost struct {
	Name   string  `json:"name"`
	VPN    string  `json:"vpn"`
	Queues []Queue `json:"queues"`
	// Exchanges leaves out the amq.* ones that nothing uses.
	Exchanges []Exchange `json:"exchanges"`
	Users     []User     `json:"users"`
	// SuggestedConfig holds the topic templates that the findings advise, as lines to append to the config.
	SuggestedConfig []string `json:"suggested_config,omitempty"`

	// resources is what apply would provision.
	resources *target.Resource
	plan      *mapper.VhostPlan
	// promised holds the assumptions about each exchange whose key template the verdicts rest on.
	promised map[string][]string
	// delayed holds the delay queues of each mechanism and the queues that they feed, by the first of them.
	delayed map[string][]string
	// deadLetterReceivers holds, by queue, those that may get its dead letters by the default exchange.
	deadLetterReceivers map[string][]string
	frameworks          []*frameworks.Framework
	// replies is set if the bridge carries them.
	replies bool
}

// User is a RabbitMQ user as a client username.
type User struct {
	Name     string `json:"name"`
	Username string `json:"client_username"`
	// Profile names both its client profile and its ACL profile.
	Profile   string   `json:"profile"`
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
	Consume   bool     `json:"consume"`
}

// Setting is a queue argument or policy key, and what becomes of it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// From is "argument", "default", or a policy by name.
	From string `json:"from"`
	// Becomes holds the twin's attributes as name=value. If it is empty, a finding tells why.
	Becomes string `json:"becomes"`
	// Deferred is set if it is provisioned only once the queue leaves mirror mode.
	Deferred bool `json:"deferred"`
}

// Queue is a queue and its twin.
type Queue struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
	// Topic reaches the twin by name. A topic endpoint has none.
	Topic         string            `json:"topic"`
	Mode          mapper.Mode       `json:"mode"`
	Verdict       prover.Verdict    `json:"verdict,omitempty"`
	Bindings      []Binding         `json:"bindings"`
	Subscriptions []string          `json:"subscriptions"`
	Selector      string            `json:"selector"`
	SelectorBy    mapper.SelectorBy `json:"selector_by"`
	Witness       *Witness          `json:"witness,omitempty"`
	Settings      []Setting         `json:"settings"`
	// Limit tells what a twin that filters by selector cannot do.
	Limit string `json:"limit,omitempty"`
	// Reason explains an unknown verdict, or what ties a bridged queue to RabbitMQ.
	Reason string `json:"reason,omitempty"`
	// Unseen tells of messages that the queue probably gets, and that the verdict does not cover.
	Unseen string `json:"unseen,omitempty"`
	// OutsidePromise tells of its bindings that match no promised key, and that the verdict so leaves out.
	OutsidePromise []string `json:"outside_promise,omitempty"`
	// SeenToDiffer is set if an audit saw messages on which the twin and the queue would disagree.
	SeenToDiffer bool `json:"seen_to_differ,omitempty"`
	// Advice says what would make the queue exact.
	Advice []string `json:"advice"`
	// Framework is the ID of the one that the queue belongs to.
	Framework string `json:"framework,omitempty"`
	// Notes are the findings about the queue that another one covers.
	Notes []string `json:"notes,omitempty"`

	onlyDelays bool
	// undrainable is set on a queue of a kind that cutover refuses to drain, such as a stream.
	undrainable bool
	// missesDeadLetters is set on a tapped queue that gets dead letters by the default exchange.
	missesDeadLetters bool
	// lacksTransport and sentByDefaultExchange are about its framework. The latter is set only on a mirror.
	lacksTransport, sentByDefaultExchange bool
}

// Binding leads from an exchange to the object that lists it.
type Binding struct {
	Source     string         `json:"source"`
	RoutingKey string         `json:"routing_key"`
	Arguments  amqpside.Table `json:"arguments"`
}

func newBinding(b amqpside.Binding) Binding { return Binding{b.Source, b.RoutingKey, b.Arguments} }

// Witness is a shortest message on which a queue and its twin disagree.
type Witness struct {
	probe.Probe
	Difference prover.Difference `json:"difference"`
	Topic      *string           `json:"topic"`
	// RabbitMQ and Target tell its way on each side.
	RabbitMQ string `json:"rabbitmq_path"`
	Target   string `json:"target_path"`
}

// Fails reports whether a finding that is not waived is at least that grave.
func (r *Report) Fails(severity findings.Severity) bool {
	return len(r.OpenFindings(severity)) > 0
}

// OpenFindings are those that are not waived, and are at least that grave.
func (r *Report) OpenFindings(severity findings.Severity) []findings.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f findings.Finding) bool { return f.Waived != "" || !f.Severity.AtLeast(severity) })
}

// Unbound reports whether the queue is exact only for want of bindings.
func (q *Queue) Unbound() bool { return q.Verdict == prover.Exact && len(q.Bindings) == 0 }

func (s *Summary) count(q *Queue) {
	s.Queues++
	switch {
	case q.Mode == mapper.Skip:
		s.Skipped++
	case q.Unbound():
		s.Unbound++
	case q.Verdict == prover.Exact:
		s.Exact++
	case q.Verdict == prover.Bridged:
		s.Bridged++
	case q.Verdict == prover.Differs:
		s.Differs++
	default:
		s.Unknown++
	}
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(w io.Writer) error { return term.WriteJSON(w, r) }
