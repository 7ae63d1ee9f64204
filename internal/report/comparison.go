package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// Comparison is what a change of topology does to each queue, as its JSON has it. No list in it is nil.
type Comparison struct {
	FormatVersion int  `json:"format_version"`
	Passed        bool `json:"passed"`
	// Allow has the changes that pass as well as none.
	Allow []prover.Change `json:"allow"`
	// Summary counts the queues by their change.
	Summary     map[prover.Change]int `json:"summary"`
	Assumptions []string              `json:"assumptions"`
	Vhosts      []comparedVhost       `json:"vhosts"`
}

type comparedVhost struct {
	Name string `json:"name"`
	// Change is set if the vhost itself was added or removed.
	Change prover.Change   `json:"change,omitempty"`
	Queues []comparedQueue `json:"queues"`
}

type comparedQueue struct {
	Name   string         `json:"name"`
	Change prover.Change  `json:"change"`
	Loses  *changeWitness `json:"loses,omitempty"`
	Gains  *changeWitness `json:"gains,omitempty"`
	// Reason tells why there may be a change that no witness shows.
	Reason string `json:"reason,omitempty"`
	// AssumesNoCC is set if CC or BCC keys might show a change that no witness does.
	AssumesNoCC bool `json:"assumes_no_cc,omitempty"`
}

// changeWitness is a message that a queue gets from only one of the topologies.
type changeWitness struct {
	probe.Probe
	DeadLetterOf string `json:"dead_letter_of,omitempty"`
	Old          string `json:"old_path"`
	New          string `json:"new_path"`
}

// changesByGravity is the order in which people should hear of them.
var changesByGravity = []prover.Change{prover.Loses, prover.GainsAndLoses, prover.Removed, prover.Unproven, prover.Gains, prover.Added, prover.Unchanged}

// Compare proves what each queue gains and loses from one topology to the next. A comparison of no queue does not pass.
// If the topologies were narrowed to some vhosts, only names them.
func Compare(before, after *amqpside.Topology, only []string, allow []prover.Change) (*Comparison, error) {
	changes, err := prover.Compare(before, after)
	if err != nil {
		return nil, err
	}
	c := &Comparison{FormatVersion: formatVersion, Allow: list(allow), Summary: map[prover.Change]int{}, Assumptions: append(comparisonAssumptions(changes, after.Unread), findings.Assumed(before.Doubts, after.Doubts)...)}
	if len(only) > 0 {
		names := strings.Join(mapped(only, strconv.Quote), ", ")
		c.Assumptions = append(c.Assumptions, "no other vhost matters: the comparison is limited to "+names)
	}
	for _, change := range changesByGravity {
		c.Summary[change] = 0
	}
	c.Vhosts = mapped(changes, newComparedVhost)
	failed := false
	for _, v := range c.Vhosts {
		for _, q := range v.Queues {
			c.Summary[q.Change]++
			failed = failed || c.fails(q.Change)
		}
	}
	c.Passed = !failed && c.Checked() > 0
	return c, nil
}

func newComparedVhost(v prover.VhostChange) comparedVhost {
	compared := comparedVhost{Name: v.Name, Queues: mapped(v.Queues, newComparedQueue)}
	switch {
	case v.Before == nil:
		compared.Change = prover.Added
	case v.After == nil:
		compared.Change = prover.Removed
	}
	return compared
}

func newComparedQueue(q prover.QueueChange) comparedQueue {
	compared := comparedQueue{Name: q.Name, Change: q.Change, Reason: q.Doubt, AssumesNoCC: q.OneKey}
	if d := q.Lost; d != nil {
		compared.Loses = newChangeWitness(d, explain.Path(d.Path), d.Otherwise)
	}
	if d := q.Gained; d != nil {
		compared.Gains = newChangeWitness(d, d.Otherwise, explain.Path(d.Path))
	}
	return compared
}

func newChangeWitness(d *prover.Delivery, oldPath, newPath string) *changeWitness {
	m := d.Message
	return &changeWitness{probe.Probe{Exchange: m.Exchange, RoutingKey: m.RoutingKey, Headers: m.Headers}, d.DeadLetterOf, oldPath, newPath}
}

func comparisonAssumptions(changes []prover.VhostChange, unread []string) []string {
	assumptions := []string{
		"clients may publish any message to any exchange that is not internal: permissions are not compared",
		"a queue gets what is routed to it, however late, and whether or not its limits let it keep the message",
		"what a queue gains or loses counts for that queue, and not again where dead-lettering or a shovel takes it",
		"shovels and federation upstreams with the same ends find the same messages elsewhere",
	}
	for _, kind := range unread {
		assumptions = append(assumptions, fmt.Sprintf("the broker has no %s that bear on routing: it does not show them to this user", kind))
	}
	for _, v := range changes {
		if v.Before != nil && v.After != nil && v.Before.BrokerVersion != v.After.BrokerVersion {
			release := func(v *amqpside.Vhost) string { return cmp.Or(v.BrokerVersion, "4") }
			versions := fmt.Sprintf("the old topology runs on RabbitMQ %s, and the new one on RabbitMQ %s", release(v.Before), release(v.After))
			if !slices.Contains(assumptions, versions) {
				assumptions = append(assumptions, versions)
			}
		}
		if len(v.Ties) > 0 {
			assumptions = append(assumptions, fmt.Sprintf("of policies of equal priority, as for %s in vhost %q, RabbitMQ picks the same in both topologies, and for a witness the first by name", v.Ties[0], v.Name))
		}
		if len(v.Undeclared) > 0 {
			assumptions = append(assumptions, fmt.Sprintf("applications declare what is bound and not declared, as %s is in vhost %q", v.Undeclared[0], v.Name))
		}
	}
	return assumptions
}

// Checked is the number of queues that either topology has.
func (c *Comparison) Checked() (queues int) {
	for _, count := range c.Summary {
		queues += count
	}
	return queues
}

func (c *Comparison) fails(change prover.Change) bool {
	return change != prover.Unchanged && !slices.Contains(c.Allow, change)
}

// WriteJSON writes every queue, for programs.
func (c *Comparison) WriteJSON(w io.Writer) error { return term.WriteJSON(w, c) }

func changeInWords(change prover.Change) string { return strings.ReplaceAll(string(change), "_", " ") }

// tally counts the queues in a line.
func (c *Comparison) tally() string {
	var parts []string
	for _, change := range changesByGravity {
		if count := c.Summary[change]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, changeInWords(change)))
		}
	}
	return strings.TrimSuffix(term.Count(c.Checked(), "queue")+": "+strings.Join(parts, ", "), ": ")
}

// conclusion says the gravest thing, so that an added queue is not taken for a starved one.
func (c *Comparison) conclusion() string {
	losing := c.Summary[prover.Loses] + c.Summary[prover.GainsAndLoses]
	var accepting []string
	for _, change := range []prover.Change{prover.Added, prover.Gains} {
		if c.Summary[change] > 0 {
			accepting = append(accepting, "--allow "+string(change))
		}
	}
	switch {
	case c.Checked() == 0:
		return "Neither topology has a queue."
	case losing > 0:
		return term.Count(losing, "queue") + " would lose messages."
	case c.Summary[prover.Removed] > 0:
		return term.Count(c.Summary[prover.Removed], "queue") + " would be removed."
	case c.Summary[prover.Unproven] > 0:
		return "No loss was found, but " + term.Count(c.Summary[prover.Unproven], "queue") + " could not be proved free of one."
	case len(accepting) == 0:
		return "Every queue gets the same messages as before" + c.proviso() + "."
	case c.Passed:
		return "No queue loses a message" + c.proviso() + "."
	default:
		return "No queue loses a message" + c.proviso() + ". To let such a change pass, give " + strings.Join(accepting, " ") + "."
	}
}

// proviso keeps the conclusion from claiming more than the proofs of single queues do.
func (c *Comparison) proviso() string {
	for _, v := range c.Vhosts {
		if slices.ContainsFunc(v.Queues, func(q comparedQueue) bool { return q.AssumesNoCC }) {
			return ", provided that no message has a CC or BCC header"
		}
	}
	return ""
}

const vhostHint = `The topologies have no vhost in common. An export that does not name its vhost is read as "/", or as the one given with --vhost.`

func (c *Comparison) sharesNoVhost() bool {
	return len(c.Vhosts) > 1 && !slices.ContainsFunc(c.Vhosts, func(v comparedVhost) bool { return v.Change == "" })
}

func (v comparedVhost) standing() string {
	if v.Change == "" {
		return ""
	}
	return " (" + string(v.Change) + ")"
}

// plain reports whether there is nothing to say of the queue but that it is unchanged.
func (q comparedQueue) plain() bool { return q.Change == prover.Unchanged && !q.AssumesNoCC }

func (q comparedQueue) facts() []fact {
	facts := append(q.Loses.facts("loses"), q.Gains.facts("gains")...)
	if q.Reason != "" {
		facts = append(facts, fact{Label: "unproven", Text: q.Reason})
	}
	if q.AssumesNoCC {
		facts = append(facts, fact{Label: "assuming", Text: "no message has a CC or BCC header, whose keys could each pass another exchange, or stop an alternate"})
	}
	return facts
}

func (w *changeWitness) facts(label string) []fact {
	if w == nil {
		return nil
	}
	message := w.String()
	if w.DeadLetterOf != "" {
		message = fmt.Sprintf("a dead letter of queue %q: %s", w.DeadLetterOf, message)
	}
	return []fact{{Label: label, Text: message, Literal: true}, {Label: "old", Text: w.Old, Literal: true}, {Label: "new", Text: w.New, Literal: true}}
}
