package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// Services is an estate by service, as its JSON has it.
type Services struct {
	FormatVersion int `json:"format_version"`
	*services.Estate

	// goal is the plan with every twinned queue moved, and plans are its own by vhost.
	goal  *Report
	plans map[string]*mapper.VhostPlan
}

// NewServices takes an estate in which every twinned queue is moved, and proves it for the analysis.
func NewServices(goal *estate.Estate, in services.Input) *Services {
	s := &Services{FormatVersion: formatVersion, goal: New(goal, nil), plans: map[string]*mapper.VhostPlan{}}
	in.Findings, in.Vhosts = s.goal.Findings, slices.Clone(in.Vhosts)
	for i, v := range s.goal.Vhosts {
		s.plans[v.Name], in.Vhosts[i].Verdicts = in.Vhosts[i].Goal, map[string]prover.Verdict{}
		for _, q := range v.Queues {
			in.Vhosts[i].Verdicts[q.Name] = q.Verdict
		}
	}
	s.Estate = services.Analyse(in)
	return s
}

// WriteJSON writes the services for programs.
func (s *Services) WriteJSON(w io.Writer) error { return term.WriteJSON(w, s) }

// WriteText writes the services for a terminal.
func (s *Services) WriteText(w io.Writer) error { return s.write(newTextPen(w)) }

// WriteMarkdown writes the services for a wiki.
func (s *Services) WriteMarkdown(w io.Writer) error { return s.write(newMarkdownPen(w)) }

func (s *Services) write(p pen) error {
	p.title("Services: " + s.scope())
	p.paragraph(s.progress())
	writeUnobserved(p, s.notObserved())
	for _, part := range s.parts() {
		p.section(part.Title)
		if part.Note != "" {
			p.paragraph(part.Note)
		}
		for _, c := range part.Cards {
			p.card(c)
		}
	}
	return p.Flush()
}

func writeUnobserved(p pen, sentences []string) {
	if len(sentences) > 0 {
		p.section("Not observed")
		p.items(sentences)
	}
}

func (s *Services) standIns() (n int) {
	for _, service := range s.Services {
		if service.NamedBy == services.FromQueue {
			n++
		}
	}
	return n
}

func (s *Services) scope() string {
	queues := term.Count(len(s.Queues), "queue") + " in " + term.Count(len(s.goal.Vhosts), "vhost")
	known := len(s.Services) - s.standIns()
	if known == 0 {
		return "not identified, for " + queues
	}
	return fmt.Sprintf("%d identified, with %s", known, queues)
}

func (s *Services) progress() string {
	counts, waves := map[services.State]int{}, 0
	for _, m := range s.Moves {
		counts[m.State]++
		waves = max(waves, m.Wave)
	}
	standing := map[services.State]string{
		services.Done: "already made", services.Open: "with nothing known in the way, in " + term.Count(waves, "wave"), services.Blocked: "with work to do first",
	}
	var said []string
	for _, state := range []services.State{services.Done, services.Open, services.Blocked} {
		if counts[state] > 0 {
			said = append(said, term.Count(counts[state], "move")+" "+standing[state])
		}
	}
	if len(said) == 0 {
		return "Nothing has to move."
	}
	return "A move is what must go to the target together. This estate has " + strings.Join(said, "; ") + ". For a hand-over page, run topicbridge services NAME."
}

func (s *Services) notObserved() []string {
	n := s.standIns()
	if n == 0 {
		return s.Unobserved
	}
	return append(slices.Clone(s.Unobserved), fmt.Sprintf("Who consumes %s. Each stands below for a service of its own name, "+
		"until queues = [...] in a service block gives it to one.", term.Count(n, "queue")))
}

// part is a section of the overview.
type part struct {
	Title string `json:"title"`
	// Tone is one of the page's colours.
	Tone  string `json:"tone"`
	Note  string `json:"note"`
	Cards []card `json:"cards"`
}

func (s *Services) parts() []part {
	parts := append(s.waves(),
		part{"Idle queues", "skipped", "These need not move: each is empty, has no consumer, and RabbitMQ has counted no message for it. " +
			`It counts from the node's start, and leaves out AMQP 1.0 clients. Ask whether those, a rare job or an error path use them, and only then set mode = "skip".`, s.queueCards(services.Idle)},
		part{"Delay queues", "skipped", "These do not move. They need RabbitMQ until the applications' delays are replaced.", s.queueCards(services.Delays)},
		part{"Who uses what", "info", "", s.serviceCards()},
	)
	return slices.DeleteFunc(parts, func(p part) bool { return len(p.Cards) == 0 })
}

func (s *Services) waves() (parts []part) {
	for moves := s.Moves; len(moves) > 0; {
		first := moves[0]
		n := slices.IndexFunc(moves, func(m *services.Move) bool { return m.State != first.State || m.Wave != first.Wave })
		if n < 0 {
			n = len(moves)
		}
		wave := part{Title: fmt.Sprintf("Wave %d", first.Wave), Tone: "info", Cards: s.moveCards(moves[:n])}
		switch {
		case first.State == services.Done:
			wave.Title, wave.Tone = "Done", "exact"
		case first.State == services.Blocked:
			wave.Title, wave.Tone = "Needs work first", "error"
		case first.Wave == 1:
			wave.Note = "The moves of a wave can be taken one at a time, in any order."
		}
		parts, moves = append(parts, wave), moves[n:]
	}
	return parts
}

// moveCards takes moves of one state. It has one card for stand-ins of which there is the same to say.
func (s *Services) moveCards(moves []*services.Move) []card {
	var cards []card
	var titles [][]string
	alike := map[string]int{}
	for _, m := range moves {
		c, key := s.moveCard(m, foremost(m)), fmt.Sprint(m.Number)
		if s.isBare(m) {
			c.Badge = s.place(m.Queues[0].Vhost)
			key = fmt.Sprintf("%q %v", c.Badge, c.Facts)
		}
		i, found := alike[key]
		if !found {
			i, alike[key] = len(cards), len(cards)
			cards, titles = append(cards, c), append(titles, nil)
		}
		titles[i] = append(titles[i], c.Title)
	}
	for i, names := range titles {
		cards[i].Title = strings.Join(names, ", ")
		if len(names) > 1 && moves[0].State == services.Open {
			cards[i].Badge = strings.Join(given([]string{"each by itself", cards[i].Badge}), ", ")
		}
	}
	return cards
}

// isBare reports whether a move is one stand-in, with no queue but the one that it is named after.
func (s *Services) isBare(m *services.Move) bool {
	return len(m.Services) == 1 && len(m.Queues) == 1 && s.Service(m.Services[0]).NamedBy == services.FromQueue
}

func (s *Services) moveCard(m *services.Move, blockers []services.Blocker) card {
	c := card{Title: moveTitle(m)}
	if len(m.Services) > 1 {
		c.Badge = "together"
	}
	if len(m.Queues) > 0 && !s.isBare(m) {
		c.Facts = append(c.Facts, fact{Label: "queues", Text: strings.Join(mapped(m.Queues, s.queueLabel), ", ")})
	}
	c.Facts = append(c.Facts, s.moveFacts(m, blockers)...)
	return c
}

func moveTitle(m *services.Move) string { return strings.Join(m.Services, " + ") }

func (s *Services) queueLabel(ref services.Ref) string {
	return withNotes(ref.Name, s.queueNotes(ref)...)
}

func (s *Services) queueNotes(ref services.Ref) []string {
	q := s.Queue(ref)
	notes := []string{s.place(ref.Vhost)}
	if q.Role == services.DeadLetters {
		notes = append(notes, "dead letters")
	}
	if q.Mode() != mapper.Mirror {
		notes = append(notes, q.Stage)
	}
	return given(notes)
}

var stepLeads = map[services.Step]string{
	services.Rollback: "no way back: ", services.Finish: "stays in drain mode: ",
	services.Producers: "before its producers move: ", services.SwitchOff: "still needs RabbitMQ: ",
}

// moveFacts tells why a move's services go together, after which others, and what is in their way.
func (s *Services) moveFacts(m *services.Move, blockers []services.Blocker) (facts []fact) {
	for _, tie := range m.Together {
		facts = append(facts, fact{Label: "together", Text: tie.Message})
	}
	for _, o := range m.After {
		first := moveTitle(s.Move(o.Move))
		if !o.Required {
			first += ", by preference"
		}
		facts = append(facts, fact{Label: "after", Text: first + ": " + o.Message})
	}
	for _, b := range blockers {
		label := "limit"
		if b.Blocks == services.Cutover {
			label = "to do"
		}
		facts = append(facts, fact{Label: label, Text: strings.TrimSpace(stepLeads[b.Blocks] + b.Message + ". " + b.Fix)})
	}
	return facts
}

// foremost leaves what would matter only later to the page of a blocked move.
func foremost(m *services.Move) []services.Blocker {
	return slices.DeleteFunc(slices.Clone(m.Blockers), func(b services.Blocker) bool {
		return m.State == services.Blocked && b.Blocks != services.Cutover
	})
}

// queueCards lists the queues of a role, by vhost.
func (s *Services) queueCards(role services.Role) (cards []card) {
	names := map[string][]string{}
	for _, q := range s.Queues {
		if q.Role == role {
			names[q.Vhost] = append(names[q.Vhost], q.Name)
		}
	}
	for _, v := range s.goal.Vhosts {
		queues := names[v.Name]
		if len(queues) == 0 {
			continue
		}
		text := strings.Join(queues, ", ")
		if role == services.Delays && len(queues) > namesShown {
			text = fmt.Sprintf("%s to %s", queues[0], queues[len(queues)-1])
		}
		cards = append(cards, card{"vhost " + v.Name, term.Count(len(queues), "queue"), []fact{{Label: "queues", Text: text}}})
	}
	return cards
}

// place names a vhost if there are several.
func (s *Services) place(vhost string) string {
	if len(s.goal.Vhosts) == 1 {
		return ""
	}
	return "vhost " + vhost
}

func given(notes []string) []string {
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// withNotes puts those that are not empty in brackets.
func withNotes(text string, notes ...string) string {
	notes = given(notes)
	if len(notes) == 0 {
		return text
	}
	return text + " (" + strings.Join(notes, ", ") + ")"
}
