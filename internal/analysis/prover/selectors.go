package prover

import (
	"fmt"
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
)

// forEachTest visits what a selector's AND, OR and NOT combine.
func forEachTest(e selector.Expr, visit func(selector.Expr)) {
	var operands []selector.Expr
	switch e := e.(type) {
	case selector.And:
		operands = e
	case selector.Or:
		operands = e
	case selector.Not:
		operands = []selector.Expr{e.Operand}
	default:
		visit(e)
	}
	for _, operand := range operands {
		forEachTest(operand, visit)
	}
}

func identifiers(e selector.Expr) (names []string) {
	selector.Walk(e, func(node selector.Expr) {
		if name, ok := node.(selector.Identifier); ok && !slices.Contains(names, string(name)) {
			names = append(names, string(name))
		}
	})
	return names
}

// beyondSamples tells why the samples may miss a class of values that the
// selector tells apart, or returns "". A difference found is real either way,
// but finding none then proves nothing.
func beyondSamples(e selector.Expr) (doubt string) {
	forEachTest(e, func(test selector.Expr) {
		uses := 0
		selector.Walk(test, func(node selector.Expr) {
			switch node := node.(type) {
			case selector.Identifier:
				uses++
				if uses > 1 {
					doubt = "compares properties with each other"
				}
			case selector.Arithmetic, selector.Signed:
				doubt = "uses arithmetic"
			case selector.Like:
				if _, only := node.Example(""); !only {
					doubt = "uses LIKE with wildcards"
				}
			case selector.Literal:
				n, _ := node.Value.(int64)
				f, _ := node.Value.(float64)
				if math.Abs(f+float64(n)) >= 1<<53 {
					doubt = "has a number so large that integers and floats round differently"
				}
			}
		})
	})
	return doubt
}

// truths returns the conditions under which e is true and under which it is
// false. Where it is neither, it is unknown.
func (p *prover) truths(e selector.Expr) (isTrue, isFalse condition, err error) {
	fold := func(operands []selector.Expr, all bool) (isTrue, isFalse condition, err error) {
		isTrue, isFalse = always, never
		for _, operand := range operands {
			t, f, err := p.truths(operand)
			if err != nil {
				return never, never, err
			}
			if !all {
				t, f = f, t
			}
			isTrue, isFalse = p.and(isTrue, t), p.or(isFalse, f)
		}
		return isTrue, isFalse, nil
	}
	switch e := e.(type) {
	case selector.And:
		return fold(e, true)
	case selector.Or: // by De Morgan
		isFalse, isTrue, err = fold(e, false)
	case selector.Not:
		isFalse, isTrue, err = p.truths(e.Operand)
	default:
		var headers []*header
		for _, property := range identifiers(e) {
			name, isHeader := mapper.HeaderName(property)
			if !isHeader {
				return never, never, fmt.Errorf("%s stands for no header", property)
			}
			if !slices.Contains(headers, p.named[name]) {
				headers = append(headers, p.named[name])
			}
		}
		isTrue, isFalse = p.tabulate(e, headers, amqpside.Table{})
	}
	return isTrue, isFalse, err
}

// tabulate evaluates a test on the real mapping of every sample of its headers.
func (p *prover) tabulate(test selector.Expr, free []*header, fixed amqpside.Table) (isTrue, isFalse condition) {
	const evaluationCost = 20
	if len(free) == 0 {
		p.budget.spend(evaluationCost)
		properties := p.plan.Convert(&amqpside.Message{Headers: fixed}).Properties
		switch selector.Eval(test, func(name string) any { return properties[name] }) {
		case selector.True:
			return always, never
		case selector.False:
			return never, always
		default:
			return never, never
		}
	}

	// Most samples act like the last one, so only the others need a branch.
	h := free[0]
	defer delete(fixed, h.name)
	fixed[h.name] = h.samples[len(h.samples)-1]
	usualTrue, usualFalse := p.tabulate(test, free[1:], fixed)
	isTrue, isFalse = usualTrue, usualFalse
	for n := range h.samples {
		delete(fixed, h.name)
		if n > 0 {
			fixed[h.name] = h.samples[n-1]
		}
		if t, f := p.tabulate(test, free[1:], fixed); t != usualTrue || f != usualFalse {
			here := p.equals(h.firstBit, h.width, n)
			isTrue, isFalse = p.choose(here, t, isTrue), p.choose(here, f, isFalse)
		}
	}
	return isTrue, isFalse
}
