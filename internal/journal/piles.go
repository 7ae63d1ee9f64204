package journal

import (
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// HasPile reports whether a twin's originals may lie among messages that its consumers' selector
// passed over. Those are not the queue's, so nothing may read the twin without a selector.
func (p *Plan) HasPile(queue string) bool {
	stage, twinned := p.Stages[queue]
	return twinned && stage.HoldsOriginals() && (p.consumersSelect(queue) || slices.Contains(p.Piles, queue))
}

func (p *Plan) consumersSelect(queue string) bool {
	q := p.Queue(queue)
	return q.SelectorBy == mapper.ByConsumer && q.Selector != ""
}

// notePiles fills in Piles, and reports whether that is news to the plan. No config takes
// the selector from a twin that has a pile, but a change of its bindings can.
func (m *merge) notePiles(p *Plan) (changed bool) {
	piles := slices.DeleteFunc(p.CutOver(), func(queue string) bool { return !m.last.HasPile(queue) || p.consumersSelect(queue) })
	changed = !slices.Equal(piles, m.inputs.Piles)
	m.inputs.Piles = piles
	return changed
}
