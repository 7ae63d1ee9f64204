package journal

import "slices"

// HasPile reports whether a twin's originals may lie among messages that its consumers' selector
// passed over. Those are not the queue's, so nothing may read the twin without a selector.
func (p *Plan) HasPile(queue string) bool {
	stage, twinned := p.Stages[queue]
	return twinned && stage.HoldsOriginals() && (p.Queue(queue).ConsumerSelects() || slices.Contains(p.Piles, queue))
}

// notePiles fills in Piles, and reports whether that is news to the plan. No config takes
// the selector from a twin that has a pile, but a change of its bindings can.
func (m *merge) notePiles(p *Plan) (changed bool) {
	piles := slices.DeleteFunc(p.CutOver(), func(queue string) bool { return !m.last.HasPile(queue) || p.Queue(queue).ConsumerSelects() })
	changed = !slices.Equal(piles, m.inputs.Piles)
	m.inputs.Piles = piles
	return changed
}
