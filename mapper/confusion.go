package mapper

import (
	"cmp"
	"slices"
	"strings"
)

// HasTopics is false for an exchange that gave way to another. Its messages go by name.
func (x *ExchangePlan) HasTopics() bool { return len(x.Layout.Levels) > 0 }

func (x *ExchangePlan) giveUpTopics() { x.Topic, x.Keyed, x.Layout.Levels = "", false, nil }

// standing orders exchanges by their right to a topic that several could have.
type standing int

const (
	templatedExchange standing = iota
	defaultExchange
	yieldingExchange
	// No twin or client could miss the topics of these.
	unusedTemplatedExchange
	unusedExchange
)

func (g *graph) standingOf(x *ExchangePlan) standing {
	router := g.plan.Router
	leadsOn := len(g.bindingsFrom[x.Name]) > 0 || router.Alternate(x.Name) != "" // extra tap keys are bindings too
	used := router.IsEntry(x.Name) && (leadsOn || x.Return)
	switch {
	case !used && x.Templated():
		return unusedTemplatedExchange
	case !used:
		return unusedExchange
	case x.Yields:
		return yieldingExchange
	case x.Templated():
		return templatedExchange
	default:
		return defaultExchange
	}
}

// settleConfusions leaves every topic to one exchange at most.
func (p *VhostPlan) settleConfusions(g *graph) {
	if !slices.ContainsFunc(p.Exchanges, func(x ExchangePlan) bool { return x.Templated() || x.NoTopics }) {
		return // default topics start with their exchanges' names
	}
	var byStanding [unusedExchange + 1][]*ExchangePlan
	for i := range p.Exchanges {
		s := g.standingOf(&p.Exchanges[i])
		byStanding[s] = append(byStanding[s], &p.Exchanges[i])
	}
	taken := new(topicTree)
	for s, exchanges := range byStanding {
		for _, x := range exchanges {
			if x.NoTopics {
				x.giveUpTopics()
				continue
			}
			topics := shapeOf(x)
			holder := taken.find(topics)
			if holder == nil {
				taken.add(topics, x)
				continue
			}
			if standing(s) < unusedTemplatedExchange {
				p.Confusions = append(p.Confusions, Confusion{Exchange: x.Name, Other: holder.Name, Topic: commonTopic(topics, shapeOf(holder))})
			}
			x.giveUpTopics()
		}
	}
	slices.SortFunc(p.Confusions, func(a, b Confusion) int { return cmp.Compare(a.Exchange, b.Exchange) })
}

// topicShape is what AllTopics matches.
type topicShape struct {
	levels []TopicLevel
	// open is set if any number of levels may follow.
	open bool
}

func shapeOf(x *ExchangePlan) topicShape {
	levels := x.Layout.Levels
	if x.Keyed {
		levels = levels[:len(levels)-1]
	}
	return topicShape{levels, x.Keyed || !x.Templated()}
}

// commonTopic gives a topic of two shapes that overlap. Where neither has fixed text, a name stands for its value.
func commonTopic(a, b topicShape) string {
	if len(a.levels) < len(b.levels) {
		a, b = b, a
	}
	levels := make([]string, len(a.levels))
	for i, level := range a.levels {
		if i < len(b.levels) && b.levels[i].Kind == FixedLevel {
			level = b.levels[i]
		}
		levels[i] = level.Text
		if level.Kind != FixedLevel {
			levels[i] = EncodeLevel(level.Text)
		}
	}
	return escapeStart(strings.Join(levels, "/"))
}

// topicTree holds shapes that do not overlap, a level to each node.
type topicTree struct {
	fixed map[string]*topicTree
	// children holds those of fixed and anyLevel, in an order that is the same in every process.
	children []*topicTree
	anyLevel *topicTree

	// ending is the exchange whose shape ends here, and first the first one to end here or below.
	ending, first *ExchangePlan
	open          bool
}

func (t *topicTree) add(shape topicShape, x *ExchangePlan) {
	for _, level := range shape.levels {
		t = t.child(level)
		t.first = cmp.Or(t.first, x)
	}
	t.ending, t.open = x, shape.open
}

func (t *topicTree) child(level TopicLevel) *topicTree {
	child := t.anyLevel
	if level.Kind == FixedLevel {
		child = t.fixed[level.Text]
	}
	if child != nil {
		return child
	}
	child = new(topicTree)
	t.children = append(t.children, child)
	switch {
	case level.Kind != FixedLevel:
		t.anyLevel = child
	case t.fixed == nil:
		t.fixed = map[string]*topicTree{level.Text: child}
	default:
		t.fixed[level.Text] = child
	}
	return child
}

// find returns an exchange that has some topic of the shape, or nil.
func (t *topicTree) find(shape topicShape) *ExchangePlan {
	switch {
	case t == nil:
		return nil
	case len(shape.levels) == 0 && shape.open:
		return t.first
	case len(shape.levels) == 0 || t.open:
		return t.ending
	}
	level, rest := shape.levels[0], topicShape{shape.levels[1:], shape.open}
	children := t.children
	if level.Kind == FixedLevel {
		children = []*topicTree{t.fixed[level.Text], t.anyLevel}
	}
	for _, child := range children {
		if x := child.find(rest); x != nil {
			return x
		}
	}
	return nil
}
