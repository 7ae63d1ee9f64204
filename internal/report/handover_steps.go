package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Procedure is a part of a move, or its rollback.
type Procedure struct {
	// Name is "prepare", "cutover", "finish" or "rollback".
	Name  string `json:"name"`
	Title string `json:"title"`
	Steps []Step `json:"steps"`
}

// Step is something to do: the lines to append to the config, if any, and then the commands.
type Step struct {
	Text     string   `json:"text"`
	Config   []string `json:"config,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// procedures writes only what cutover would not refuse.
type procedures struct {
	*HandOver
	flags Flags
}

func (p procedures) all() []Procedure {
	if p.Move.Refuses(services.Cutover) {
		return []Procedure{{"cutover", "Cut over", []Step{{Text: "cutover would refuse this move, for the reasons above. Mend them, and ask for this page again."}}}}
	}
	all := []Procedure{
		{"prepare", "Open the way back to RabbitMQ", p.prepare()}, {"cutover", "Cut over", p.cutOver()},
		{"finish", "Finish", p.finish()}, {"rollback", "Roll back", p.rollBack()},
	}
	return slices.DeleteFunc(all, func(procedure Procedure) bool { return len(procedure.Steps) == 0 })
}

// prepare asks whether producers may move even if the config has its lines, since the bridge may not.
func (p procedures) prepare() []Step {
	const warning = "Do this before anything is sent on the target, or it may be lost. "
	blocks := vhostBlocks{}
	for _, x := range p.Move.Returns {
		blocks.add(x.Vhost, config.ExchangeBlock(x.Name, "return = true"))
	}
	var questions []string
	for _, x := range slices.Concat(p.Move.Returns, p.returning()) {
		flags := p.flags
		if len(p.estate.goal.Vhosts) > 1 {
			flags.Vhosts = []string{x.Vhost}
		}
		questions = append(questions, flags.command("status", "--ready", x.Name))
	}
	questions = slices.Compact(slices.Sorted(slices.Values(questions)))
	switch {
	case len(blocks) > 0:
		return []Step{
			{warning + p.appendThis(), blocks.lines(), []string{p.flags.command("apply", "--yes")}},
			{Text: "Reload the bridge with SIGHUP. Go on only when the answer is yes:", Commands: questions},
		}
	case len(questions) > 0:
		return []Step{{Text: warning + "Go on only when the answer is yes:", Commands: questions}}
	default:
		return nil
	}
}

// returning lists the exchanges that the move publishes to, and that have a return path in the plan.
func (p procedures) returning() (exchanges []services.Ref) {
	for _, name := range p.Move.Services {
		for _, publish := range p.estate.Service(name).Publishes {
			x := p.estate.plans[publish.Exchange.Vhost].Exchange(publish.Exchange.Name)
			if x != nil && x.Return {
				exchanges = append(exchanges, publish.Exchange)
			}
		}
	}
	return exchanges
}

func (p procedures) cutOver() (steps []Step) {
	leaving := p.queuesThat(func(q *services.Queue) bool { return !q.OnTarget() })
	if p.Move.State == services.Blocked {
		steps = append(steps, Step{Text: "Take these steps only once the work above is done."})
	}
	for _, o := range p.Move.After {
		if first := p.estate.Move(o.Move); o.Required && first.State != services.Done {
			steps = append(steps, Step{Text: fmt.Sprintf("First move %s, or cutover refuses.", moveTitle(first))})
		}
	}
	steps = append(steps, p.tapForListeners()...)
	switch {
	case len(p.Queues) == 0:
		return append(steps, Step{Text: fmt.Sprintf("No queue has to move. Start %s with the new addresses.", p.who())})
	case len(leaving) == 0:
		return steps
	}
	if !p.Service.Audited && slices.ContainsFunc(leaving, func(q *services.Queue) bool { return !p.estate.plans[q.Vhost].Replies }) {
		steps = append(steps, Step{Text: "Whether it answers requests was not observed. If it does, first set replies = true, or its callers get no answers."})
	}
	blocks := p.modes(leaving, mapper.Drain)
	p.keepNames(blocks)
	return append(steps,
		Step{fmt.Sprintf("With the bridge running, stop %s on RabbitMQ. %s", p.who(), p.appendThis()), blocks.lines(), p.cutoverCommands()},
		Step{Text: "Then start on the target, with the new addresses. Each twin gets what was not acknowledged on RabbitMQ, and all that follows."},
	)
}

// tapForListeners is for the queues that have no twin: what takes their place gets only what the tap does.
func (p procedures) tapForListeners() []Step {
	queues := map[string][]string{}
	for _, name := range p.Move.Services {
		for _, ref := range p.estate.Service(name).Listens {
			queues[ref.Vhost] = append(queues[ref.Vhost], ref.Name)
		}
	}
	blocks := vhostBlocks{}
	for vhost, names := range queues {
		for _, gap := range findings.ListenerGaps(p.estate.plans[vhost], names) {
			blocks.add(vhost, config.ExchangeBlock(gap.Exchange, gap.Attribute))
		}
	}
	if len(blocks) == 0 {
		return nil
	}
	return []Step{{Config: blocks.lines(), Text: "Its temporary queues on the target will get only what the bridge taps. What is tapped is no longer returned " +
		"as unroutable, and goes to no alternate exchange. Append this to " + p.configName() + ", and reload the bridge with SIGHUP:"}}
}

// keepNames is for afterwards, when RabbitMQ no longer shows whose the queues are.
func (p procedures) keepNames(blocks vhostBlocks) {
	for _, name := range p.Move.Services {
		service := p.estate.Service(name)
		if service.NamedBy == services.FromQueue {
			continue
		}
		queues := map[string][]string{}
		for _, ref := range service.Consumes {
			queues[ref.Vhost] = append(queues[ref.Vhost], ref.Name)
		}
		for vhost, names := range queues {
			blocks.add(vhost, config.ServiceBlock(name, names))
		}
	}
}

func (p procedures) finish() []Step {
	finishing := p.queuesThat(func(q *services.Queue) bool { return q.Goal == mapper.Moved && q.Mode() != mapper.Moved })
	if len(finishing) == 0 {
		return nil
	}
	blocks := p.modes(finishing, mapper.Moved)
	return []Step{{"Once it runs well on the target, take the legacy queues out of the path. Nothing has to stop. " + p.appendThis(), blocks.lines(), p.cutoverCommands()}}
}

func (p procedures) rollBack() (steps []Step) {
	returning := p.queuesThat(func(q *services.Queue) bool { return !slices.Contains(p.Move.Shared, q.Ref) })
	switch {
	case p.Move.Refuses(services.Rollback):
		return []Step{{Text: "cutover would refuse to take this move back, for the reasons above."}}
	case len(returning) == 0:
		return []Step{{Text: fmt.Sprintf("Start %s with the old addresses.", p.who())}}
	}
	for _, later := range p.estate.Moves {
		if slices.ContainsFunc(later.After, func(o services.Order) bool { return o.Required && o.Move == p.Move.Number }) {
			steps = append(steps, Step{Text: fmt.Sprintf("If %s has moved, roll it back first: it dead-letters to these queues.", moveTitle(later))})
		}
	}
	blocks := p.modes(returning, mapper.Mirror)
	after := "Then start on RabbitMQ, with the old addresses. What the twins held is back in the legacy queues."
	if len(p.Move.Shared) > 0 {
		after += fmt.Sprintf(" Dead letters stay on the target, since other moves share %s.", someOf(namesOf(p.Move.Shared)))
	}
	return append(steps, Step{fmt.Sprintf("Stop %s on the target. %s", p.who(), p.appendThis()), blocks.lines(), p.cutoverCommands()}, Step{Text: after})
}

func (p procedures) queuesThat(holds func(*services.Queue) bool) []*services.Queue {
	return slices.DeleteFunc(slices.Clone(p.Queues), func(q *services.Queue) bool { return !holds(q) })
}

func (p procedures) modes(queues []*services.Queue, mode mapper.Mode) vhostBlocks {
	blocks := vhostBlocks{}
	for _, q := range queues {
		attributes := []string{fmt.Sprintf("mode = %q", mode)}
		// One that only goes along for its dead letters may well be a delay queue.
		if q.TakenForDelay && q.Role == services.Consumed && mode == mapper.Drain {
			attributes = append(attributes, fmt.Sprintf("delays = %q", mapper.DelaysNo))
		}
		blocks.add(q.Vhost, config.QueueBlock(q.Name, attributes...))
	}
	return blocks
}

func (p procedures) who() string {
	return strings.Join(mapped(p.Move.Services, func(name string) string {
		if p.estate.Service(name).NamedBy == services.FromQueue {
			return "the consumers of " + name
		}
		return name
	}), " and ")
}

func (p procedures) configName() string {
	return cmp.Or(p.flags.Config, "the bridge's config, here "+usualConfig)
}

func (p procedures) appendThis() string {
	return "Append this to " + p.configName() + ", and run the commands:"
}

func (p procedures) cutoverCommands() []string {
	return []string{p.flags.command("cutover", "--dry-run"), p.flags.command("cutover", "--yes")}
}

// vhostBlocks gathers blocks by vhost.
type vhostBlocks map[string][]config.Block

func (v vhostBlocks) add(vhost string, b config.Block) { v[vhost] = append(v[vhost], b) }

func (v vhostBlocks) lines() (lines []string) {
	for _, vhost := range slices.Sorted(maps.Keys(v)) {
		lines = append(lines, config.VhostBlock(vhost, v[vhost]).Lines()...)
	}
	return lines
}
