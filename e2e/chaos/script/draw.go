// Package script draws the chaos test's estates and actions. What it draws
// depends on the seed alone, never on how an earlier action turned out.
package script

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// FirstWithTaxonomies is the first seed whose configs have topic templates and rename twins.
const FirstWithTaxonomies = 1001

// Script is one run of the chaos test.
type Script struct {
	Seed    uint64
	Estate  Estate
	Actions []Action
}

// Draw returns a seed's script. A shorter one is the start of a longer one.
func Draw(seed uint64, actions int) Script {
	d := &drawer{rand: rand.New(rand.NewPCG(seed, 0)), configs: []Config{{Modes: map[string]Mode{}}}}
	s := Script{Seed: seed, Estate: d.estate()}
	hasTaxonomies := seed >= FirstWithTaxonomies
	if hasTaxonomies {
		s.Estate.Taxonomy = d.taxonomy(wholeKeyTopics)
		d.configs[0].Taxonomy = s.Estate.Taxonomy
	}
	for len(s.Actions) < actions {
		// Early on it is likeliest to take effect, since nothing is cut over yet.
		if hasTaxonomies && (len(s.Actions) == 0 || d.percent(25)) {
			s.Actions = append(s.Actions, d.changeTaxonomy())
			continue
		}
		s.Actions = append(s.Actions, d.action())
		s.Actions = append(s.Actions, d.sequel(s.Actions[len(s.Actions)-1])...)
	}
	s.Actions = s.Actions[:actions]
	return s
}

type drawer struct {
	rand *rand.Rand
	// bindings are those that each application would declare if it started now.
	bindings map[string][]Route
	// configs are those that the operators have meant, the current one last.
	configs []Config
	version int
}

// choice is a way to draw an action, and how often to take it.
type choice struct {
	weight int
	draw   func() Action
}

func (d *drawer) choose(choices ...choice) Action {
	var lots []func() Action
	for _, c := range choices {
		for range c.weight {
			lots = append(lots, c.draw)
		}
	}
	return pick(d, lots)()
}

func pick[T any](d *drawer, from []T) T { return from[d.rand.IntN(len(from))] }

func (d *drawer) percent(chance int) bool { return d.rand.IntN(100) < chance }

func (d *drawer) estate() Estate {
	e := Estate{
		File:          d.percent(50),
		Return:        d.percent(35),
		EventExchange: d.percent(65),
		Priorities:    d.percent(35),
		Quorum:        map[string]bool{},
	}
	d.bindings = map[string][]Route{}
	for _, queue := range Queues {
		e.Quorum[queue] = d.percent(40)
		for _, i := range d.rand.Perm(len(bindable))[:2] {
			d.bindings[queue] = append(d.bindings[queue], bindable[i])
		}
	}
	e.Bindings = maps.Clone(d.bindings)
	delete(e.Bindings, Late)
	return e
}

func (d *drawer) action() Action {
	return d.choose(
		choice{6, d.declare},
		choice{6, d.bind},
		choice{4, d.unbind},
		choice{4, d.delete},
		choice{6, d.consume},
		choice{4, d.reject},
		choice{3, d.republish},
		choice{9, d.cutover},
		choice{5, d.killedCutover},
		choice{4, d.disturbedCutover},
		choice{3, d.concurrentCutovers},
		choice{3, d.staleCutover},
		choice{4, d.reload},
		choice{4, d.apply},
		choice{3, d.untap},
		choice{4, d.standby},
		choice{2, d.foreignStandby},
		choice{3, d.restore},
		choice{3, d.fullTwin},
		choice{5, d.stuckTwin},
		choice{2, d.oversized},
		choice{3, d.oddHeader},
		choice{2, d.outgrownByDeadLetter},
		choice{2, d.outgrownByRedelivery},
		choice{4, d.kill},
		choice{5, d.outage},
	)
}

// sequel is what people tend to do next. Without it, queues would spend most of
// a run deleted, drifting or between modes, where less can be checked.
func (d *drawer) sequel(after Action) []Action {
	if d.percent(45) {
		return nil
	}
	switch a := after.(type) {
	case Bind:
		return []Action{Reload{d.exported()}}
	case Delete:
		return []Action{Declare{a.Queue, d.bindings[a.Queue]}}
	case KilledCutover:
		return []Action{Cutover{d.current()}}
	default:
		return nil
	}
}

func (d *drawer) declare() Action {
	queue := pick(d, Queues)
	return Declare{queue, d.bindings[queue]}
}

func (d *drawer) bind() Action {
	a := Bind{pick(d, Queues), pick(d, bindable)}
	if !slices.Contains(d.bindings[a.Queue], a.Route) {
		d.bindings[a.Queue] = slices.Concat(d.bindings[a.Queue], []Route{a.Route})
	}
	return a
}

func (d *drawer) unbind() Action {
	queue := pick(d, Queues)
	routes := d.bindings[queue]
	if len(routes) == 0 {
		return d.bind()
	}
	i := d.rand.IntN(len(routes))
	d.bindings[queue] = slices.Concat(routes[:i], routes[i+1:])
	return Unbind{queue, routes[i]}
}

func (d *drawer) delete() Action    { return Delete{pick(d, Queues)} }
func (d *drawer) consume() Action   { return Consume{} }
func (d *drawer) republish() Action { return Republish{pick(d, movable)} }
func (d *drawer) reload() Action    { return Reload{d.anyConfig()} }
func (d *drawer) apply() Action     { return Apply{d.anyConfig(), d.percent(60)} }
func (d *drawer) untap() Action     { return Untap{d.meantConfig(), d.percent(80)} }
func (d *drawer) standby() Action   { return Standby{d.anyConfig(), d.percent(50)} }
func (d *drawer) restore() Action   { return Restore{pick(d, d.configs).Version} }
func (d *drawer) kill() Action      { return Kill{d.meantConfig()} }

func (d *drawer) foreignStandby() Action { return ForeignStandby{d.current()} }

func (d *drawer) reject() Action {
	if d.percent(50) {
		return Reject{Work}
	}
	return Reject{pick(d, movable)}
}

func (d *drawer) cutover() Action {
	if d.percent(20) {
		return Cutover{pick(d, d.configs)}
	}
	return Cutover{d.edited()}
}

// step is one of the first few of a cutover.
func (d *drawer) step() int { return 1 + d.rand.IntN(7) }

func (d *drawer) killedCutover() Action { return KilledCutover{d.edited(), d.step()} }

func (d *drawer) disturbedCutover() Action {
	return DisturbedCutover{d.edited(), d.step(), d.choose(
		choice{2, d.declare},
		choice{2, d.bind},
		choice{1, d.unbind},
		choice{3, d.kill},
		choice{1, d.reload},
		choice{1, d.apply},
		choice{1, d.restore},
	)}
}

func (d *drawer) concurrentCutovers() Action {
	first := d.edited()
	if d.percent(60) {
		return ConcurrentCutovers{first, first}
	}
	return ConcurrentCutovers{first, d.edited()}
}

func (d *drawer) staleCutover() Action {
	waiting := d.edited()
	if d.percent(60) {
		return StaleCutover{waiting, waiting}
	}
	return StaleCutover{waiting, d.edited()}
}

func (d *drawer) fullTwin() Action {
	return FullTwin{pick(d, movable), d.choose(
		choice{2, d.bind},
		choice{1, d.unbind},
		choice{2, d.cutover},
		choice{2, d.kill},
		choice{1, d.reload},
	)}
}

func (d *drawer) stuckTwin() Action {
	const actions = 3
	a := StuckTwin{Queue: pick(d, movable)}
	for range actions {
		a.Meanwhile = append(a.Meanwhile, d.choose(
			choice{4, d.cutover},
			choice{1, d.killedCutover},
			choice{3, d.kill},
			choice{1, d.standby},
			choice{2, d.untap},
			choice{2, d.reload},
			choice{1, d.apply},
			choice{1, d.restore},
			choice{1, d.declare},
			choice{1, d.bind},
		))
	}
	return a
}

func (d *drawer) oversized() Action {
	return Oversized{pick(d, movable), d.choose(
		choice{2, d.kill},
		choice{1, d.reload},
		choice{1, d.declare},
	)}
}

func (d *drawer) oddHeader() Action            { return OddHeader{pick(d, []Shape{Deep, Wide})} }
func (d *drawer) outgrownByDeadLetter() Action { return OutgrownByDeadLetter{} }
func (d *drawer) outgrownByRedelivery() Action { return OutgrownByRedelivery{Kill{d.meantConfig()}} }

func (d *drawer) outage() Action {
	meanwhile := d.choose(
		choice{2, d.declare},
		choice{2, d.bind},
		choice{1, d.unbind},
		choice{1, d.delete},
		choice{3, d.cutover},
		choice{2, d.killedCutover},
		choice{1, d.apply},
		choice{2, d.restore},
		choice{1, d.foreignStandby},
	)
	return Outage{d.percent(50), meanwhile, d.meantConfig()}
}
