package prover

import (
	"math"
	"sort"
)

// condition is a boolean function of a message's headers: a node of a reduced,
// ordered binary decision diagram. Equal functions are equal values.
type condition int32

const (
	never condition = iota
	always
)

type decision struct {
	bit       int32
	low, high condition
}

// logic holds the decision diagram.
type logic struct {
	nodes  []decision
	unique map[decision]condition
	known  map[[3]condition]condition
	budget *budget
}

// decisionCost weighs a node by the memory it takes as well as the time.
const decisionCost = 20

func newLogic(b *budget) *logic {
	leaf := decision{bit: math.MaxInt32}
	return &logic{nodes: []decision{leaf, leaf}, unique: map[decision]condition{}, known: map[[3]condition]condition{}, budget: b}
}

func (l *logic) node(bit int32, low, high condition) condition {
	if low == high {
		return low
	}
	d := decision{bit, low, high}
	c, exists := l.unique[d]
	if !exists {
		c = condition(len(l.nodes))
		l.nodes, l.unique[d] = append(l.nodes, d), c
	}
	return c
}

func (l *logic) and(a, b condition) condition { return l.choose(a, b, never) }
func (l *logic) or(a, b condition) condition  { return l.choose(a, always, b) }
func (l *logic) not(a condition) condition    { return l.choose(a, never, always) }

// choose is "if test then yes else no".
func (l *logic) choose(test, yes, no condition) condition {
	switch {
	case test == always || yes == no:
		return yes
	case test == never:
		return no
	case yes == always && no == never:
		return test
	}
	key := [3]condition{test, yes, no}
	if c, ok := l.known[key]; ok {
		return c
	}
	l.budget.spend(decisionCost)
	bit := min(l.nodes[test].bit, l.nodes[yes].bit, l.nodes[no].bit)
	branches := func(c condition) (low, high condition) {
		if d := l.nodes[c]; d.bit == bit {
			return d.low, d.high
		}
		return c, c
	}
	test0, test1 := branches(test)
	yes0, yes1 := branches(yes)
	no0, no1 := branches(no)
	c := l.node(bit, l.choose(test0, yes0, no0), l.choose(test1, yes1, no1))
	l.known[key] = c
	return c
}

// equals is the condition that width bits from first, highest first, spell n.
func (l *logic) equals(first int32, width, n int) condition {
	l.budget.spend(width)
	c := always
	for i := range width {
		if bit := first + int32(width-1-i); n>>i&1 == 1 {
			c = l.node(bit, never, c)
		} else {
			c = l.node(bit, c, never)
		}
	}
	return c
}

// among is the condition that width bits from first spell one of the numbers, which ascend.
// They must not differ in any higher bit.
func (l *logic) among(first int32, width int, numbers []int) condition {
	switch len(numbers) {
	case 0:
		return never
	case 1 << width:
		return always
	}
	l.budget.spend(1)
	high := sort.Search(len(numbers), func(i int) bool { return numbers[i]>>(width-1)&1 == 1 })
	return l.node(first, l.among(first+1, width-1, numbers[:high]), l.among(first+1, width-1, numbers[high:]))
}

// restrict fixes width bits from first to spell n. They must come first in c.
func (l *logic) restrict(c condition, first int32, width, n int) condition {
	l.budget.spend(1)
	for d := l.nodes[c]; d.bit < first+int32(width); d = l.nodes[c] {
		c = d.low
		if n>>(width-1-int(d.bit-first))&1 == 1 {
			c = d.high
		}
	}
	return c
}
