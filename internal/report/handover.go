package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// HandOver is one service's page, as its JSON has it.
type HandOver struct {
	FormatVersion int               `json:"format_version"`
	Unobserved    []string          `json:"not_observed"`
	Service       *services.Service `json:"service"`
	Move          *services.Move    `json:"move"`
	// Queues are those of the move, and Twins the same as plan has them once they are moved.
	Queues     []*services.Queue `json:"queues"`
	Twins      []*Queue          `json:"twins"`
	Procedures []Procedure       `json:"procedures"`
	// Promises are those about keys on which the twins' verdicts rest.
	Promises []string `json:"promises,omitempty"`
	// Logins is empty unless the service uses a vhost in a shared VPN.
	Logins []Login `json:"logins,omitempty"`

	estate *Services
}

// HandOver returns the page of a service. Its commands repeat the flags.
func (s *Services) HandOver(name string, flags Flags) (*HandOver, error) {
	service, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	move := s.Move(service.Move)
	h := &HandOver{
		FormatVersion: formatVersion, Unobserved: s.Unobserved, Service: service, Move: move,
		Queues: mapped(move.Queues, s.Queue), Twins: mapped(move.Queues, s.twin), Logins: s.logins(service), estate: s,
	}
	for i, q := range h.Queues {
		h.Promises = append(h.Promises, s.vhost(q.Vhost).keyPromises(h.Twins[i])...)
	}
	slices.Sort(h.Promises)
	h.Promises = slices.Compact(h.Promises)
	h.Procedures = procedures{h, flags}.all()
	return h, nil
}

func (s *Services) vhost(name string) *Vhost {
	return &s.goal.Vhosts[slices.IndexFunc(s.goal.Vhosts, func(v Vhost) bool { return v.Name == name })]
}

// twin returns nil for a queue that the plan lacks.
func (s *Services) twin(ref services.Ref) *Queue {
	queues := s.vhost(ref.Vhost).Queues
	i, found := slices.BinarySearchFunc(queues, ref.Name, func(q Queue, name string) int { return cmp.Compare(q.Name, name) })
	if !found {
		return nil
	}
	return &queues[i]
}

// WriteJSON writes the page for programs.
func (h *HandOver) WriteJSON(w io.Writer) error { return term.WriteJSON(w, h) }

// WriteText writes the page for a terminal.
func (h *HandOver) WriteText(w io.Writer) error { return h.write(newTextPen(w)) }

// WriteMarkdown writes the page for a ticket or a wiki.
func (h *HandOver) WriteMarkdown(w io.Writer) error { return h.write(newMarkdownPen(w)) }

func (h *HandOver) write(p pen) error {
	p.title("Hand-over: " + h.Service.Name)
	p.card(h.estate.serviceCard(h.Service))
	move := h.estate.moveCard(h.Move, h.Move.Blockers)
	move.Title, move.Badge = "Its move: "+move.Title, h.standing()
	p.card(move)
	writeUnobserved(p, h.Unobserved)
	writeCards(p, "Connecting", h.loginCards())
	writeCards(p, "Consuming", slices.Concat(h.queueCards(), h.listenerCards()))
	writeCards(p, "Publishing", h.publishCards())
	for _, procedure := range h.Procedures {
		p.section(procedure.Title)
		for _, step := range procedure.Steps {
			p.paragraph(step.Text)
			if len(step.Config) > 0 {
				p.listing("hcl", step.Config)
			}
			if len(step.Commands) > 0 {
				p.listing("sh", step.Commands)
			}
		}
	}
	return p.Flush()
}

func writeCards(p pen, title string, cards []card) {
	if len(cards) > 0 {
		p.section(title)
	}
	for _, c := range cards {
		p.card(c)
	}
}

func (h *HandOver) standing() string {
	switch h.Move.State {
	case services.Open:
		return fmt.Sprintf("wave %d", h.Move.Wave)
	case services.Blocked:
		return "needs work first"
	default:
		return "done"
	}
}

// queueCards has the service's own queues, and the move's dead-letter queues.
func (h *HandOver) queueCards() (cards []card) {
	warnings := h.warnings()
	for i, q := range h.Queues {
		if q.Role != services.DeadLetters && !slices.Contains(h.Service.Consumes, q.Ref) {
			continue
		}
		twin := h.Twins[i]
		facts := slices.Concat(
			[]fact{{Label: "old", Text: fmt.Sprintf("queue %q in vhost %q", q.Name, q.Vhost)}},
			labelledLiterals("bound to", describeBindings(twin.Bindings)),
			[]fact{twinAddress(twin), {"VPN", h.estate.vhost(q.Vhost).VPN, true}},
			labelledLiterals("topics", twin.Subscriptions),
			selectorFacts(twin),
		)
		for _, promise := range h.estate.vhost(q.Vhost).keyPromises(twin) {
			facts = append(facts, fact{Label: "assumes", Text: promise})
		}
		for _, setting := range twin.Settings {
			facts = append(facts, fact{Label: "setting", Text: setting.describe()})
		}
		cards = append(cards, card{q.Name, strings.Join(append([]string{twin.standing()}, h.estate.queueNotes(q.Ref)...), ", "), append(facts, warnings[q.Ref]...)})
	}
	return cards
}

// warnings holds, by queue, how its twin will behave differently.
func (h *HandOver) warnings() map[services.Ref][]fact {
	warnings := map[services.Ref][]fact{}
	for _, f := range findings.Unfolded(h.estate.goal.Findings) {
		if f.Kind == "queue" && f.Severity == findings.Warning && f.Waived == "" && !f.BarsExact {
			ref := services.Ref{Vhost: f.Vhost, Name: f.Object}
			warnings[ref] = append(warnings[ref], fact{Label: "warning", Text: f.Message + ". " + f.Consequence + " " + f.Fix})
		}
	}
	return warnings
}

func twinAddress(twin *Queue) fact {
	if twin.SelectorBy == mapper.ByEndpoint {
		return fact{Label: "new", Text: "the topic endpoint " + twin.Endpoint}
	}
	return fact{"new", topicside.Destination{Queue: true, Name: twin.Endpoint}.String(), true}
}

func selectorFacts(twin *Queue) []fact {
	if twin.Selector == "" {
		return nil
	}
	who := "the consumer must bind with this selector"
	if twin.SelectorBy == mapper.ByBridge && twin.Mode != mapper.Skip {
		who = "the bridge applies it, so the consumer needs none"
	}
	return []fact{{"selector", twin.Selector, true}, {Label: "selector", Text: who}}
}

func labelledLiterals(label string, texts []string) []fact {
	return mapped(texts, func(text string) fact { return fact{label, text, true} })
}

// listenerCards has one card for each kind of queue that has no twin, however many processes have one.
func (h *HandOver) listenerCards() (cards []card) {
	shown := map[string]bool{}
	for _, ref := range h.Service.Listens {
		var facts []fact
		switch twin := h.estate.twin(ref); {
		case twin == nil:
			facts = []fact{{Label: "new", Text: `a temporary queue. Its bindings were not observed, since the plan lacks it: plan from "management", with no definitions file`}}
		case len(twin.Bindings) == 0:
			facts = []fact{{Label: "new", Text: "a temporary queue"}}
		default:
			addresses := mapped(twin.Subscriptions, topicAddress)
			facts = slices.Concat(labelledLiterals("bound to", describeBindings(twin.Bindings)), labelledLiterals("new", addresses),
				selectorFacts(twin), []fact{{Label: "fix", Text: findings.Skipped.Fix}})
		}
		if key := fmt.Sprint(ref.Vhost, facts); !shown[key] {
			shown[key] = true
			cards = append(cards, card{withNotes(ref.Name, h.estate.place(ref.Vhost)), "no twin", facts})
		}
	}
	return cards
}

func topicAddress(topic string) string {
	if strings.HasPrefix(topic, "!") { // an exception is no address
		return topic
	}
	return topicside.Destination{Name: topic}.String()
}

func (h *HandOver) publishCards() (cards []card) {
	for _, p := range h.Service.Publishes {
		if p.Exchange.Name == "" {
			cards = append(cards, h.sendCards(p)...)
		} else {
			cards = append(cards, h.exchangeCard(p.Exchange))
		}
	}
	if len(h.Service.Answers) > 0 {
		cards = append(cards, card{"replies", "", []fact{{Label: "new", Text: "send each to the request's reply-to, as it comes"}}})
	}
	if !h.Service.Audited {
		cards = append(cards, card{notObserved, "", []fact{{Label: "old", Text: "keep any other publishing on RabbitMQ, which goes on working. " +
			`plan gives each exchange's topic, and "status --ready EXCHANGE" tells when its producers may move`}}})
	}
	return cards
}

// sendCards is for what goes by the default exchange.
func (h *HandOver) sendCards(p services.Publish) (cards []card) {
	for _, queue := range p.Queues {
		address := fact{Label: "new", Text: "none: the queue has no twin that can be sent to"}
		twin := h.estate.twin(services.Ref{Vhost: p.Exchange.Vhost, Name: queue})
		if twin != nil && twin.Mode != mapper.Skip && twin.Topic != "" {
			address = twinAddress(twin)
		}
		old := fact{Label: "old", Text: fmt.Sprintf("the default exchange of vhost %q, with the key %q", p.Exchange.Vhost, queue)}
		cards = append(cards, card{queue, "by name", []fact{old, address}})
	}
	return cards
}

func (h *HandOver) exchangeCard(ref services.Ref) card {
	c := card{Title: ref.Name, Facts: []fact{{Label: "old", Text: fmt.Sprintf("exchange %q in vhost %q", ref.Name, ref.Vhost)}}}
	plan := h.estate.plans[ref.Vhost]
	declared, planned := plan.Source.Exchange(ref.Name)
	if !planned {
		c.Facts = append(c.Facts, fact{Label: "new", Text: "none: the plan lacks the exchange"})
		return c
	}
	x := newExchange(plan, declared)
	address := x.topicFact()
	address.Label = "new"
	if address.Literal {
		address.Text = topicAddress(address.Text)
	}
	c.Badge, c.Facts = string(x.Type), append(c.Facts, address)
	for _, step := range x.recipe() {
		c.Facts = append(c.Facts, fact{Label: "new", Text: step})
	}
	return c
}
