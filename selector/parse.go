package selector

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxLength is in bytes, and far beyond what a broker takes: Solace stops at 2,000.
	MaxLength = 64 << 10
	// MaxDepth bounds the nesting of brackets, NOT and signs, and so the recursion.
	MaxDepth = 100
)

// Parse reads a selector. The empty one is TRUE. Errors are of type *SyntaxError.
func Parse(text string) (e Expr, err error) {
	defer func() {
		if r := recover(); r != nil {
			fault, ok := r.(*SyntaxError)
			if !ok {
				panic(r)
			}
			e, err = nil, fault
		}
	}()
	p := &parser{text: text}
	if len(text) > MaxLength {
		p.failAt(MaxLength, "longer than %d bytes", MaxLength)
	}
	if !utf8.ValidString(text) {
		p.failAt(strings.IndexRune(text, utf8.RuneError), "not valid UTF-8")
	}
	p.advance()
	if p.token.kind == tokenEnd {
		return Literal{true}, nil
	}
	e = p.typed(typeBoolean, p.or)
	if p.token.kind != tokenEnd {
		p.expected("AND, OR or the end")
	}
	return e, nil
}

// parser descends recursively. It leaves by a panic that Parse recovers.
type parser struct {
	text  string
	token token
	end   int // of token
	depth int
}

func (p *parser) failAt(offset int, format string, args ...any) {
	panic(&SyntaxError{Position: 1 + utf8.RuneCountInString(p.text[:offset]), Problem: fmt.Sprintf(format, args...)})
}

func (p *parser) expected(what string) {
	if p.token.kind == tokenEnd {
		p.failAt(p.token.offset, "expected %s, but the selector ends", what)
	}
	p.failAt(p.token.offset, "expected %s, found %.30q", what, p.text[p.token.offset:p.end])
}

func (p *parser) at(symbols ...string) bool {
	return p.token.kind == tokenSymbol && slices.Contains(symbols, p.token.text)
}

func (p *parser) take() string {
	text := p.token.text
	p.advance()
	return text
}

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) require(symbol string) {
	if !p.accept(symbol) {
		p.expected(symbol)
	}
}

func (p *parser) requireString() string {
	if p.token.kind != tokenString {
		p.expected("a string")
	}
	return p.take()
}

// nested parses what follows the current token, one level deeper.
func (p *parser) nested(parse func() Expr) Expr {
	p.depth++
	if p.depth > MaxDepth {
		p.failAt(p.token.offset, "nested deeper than %d levels", MaxDepth)
	}
	defer func() { p.depth-- }()
	return parse()
}

func (p *parser) or() Expr {
	operands := p.list("OR", p.and)
	if len(operands) == 1 {
		return operands[0]
	}
	return Or(operands)
}

func (p *parser) and() Expr {
	operands := p.list("AND", p.not)
	if len(operands) == 1 {
		return operands[0]
	}
	return And(operands)
}

func (p *parser) list(word string, parse func() Expr) []Expr {
	start := p.token.offset
	operands := []Expr{parse()}
	for p.accept(word) {
		p.check(operands[0], typeBoolean, start)
		operands = append(operands, p.typed(typeBoolean, parse))
	}
	return operands
}

func (p *parser) not() Expr {
	if !p.at("NOT") {
		return p.predicate()
	}
	return p.nested(func() Expr {
		p.advance()
		return Not{p.typed(typeBoolean, p.not)}
	})
}

func (p *parser) predicate() Expr {
	start := p.token.offset
	left := p.sum()
	switch {
	case p.at("=", "<>"):
		return Comparison{left, Operator(p.take()), p.sum()}
	case p.at("<", "<=", ">", ">="):
		return Comparison{p.check(left, typeNumber, start), Operator(p.take()), p.typed(typeNumber, p.sum)}
	case p.accept("IS"):
		e := IsNull{p.identifier(left, start), p.accept("NOT")}
		p.require("NULL")
		return e
	}
	switch negated := p.accept("NOT"); {
	case p.accept("BETWEEN"):
		e := Between{Value: p.check(left, typeNumber, start), Low: p.typed(typeNumber, p.sum), Negated: negated}
		p.require("AND")
		e.High = p.typed(typeNumber, p.sum)
		return e
	case p.accept("IN"):
		return In{p.identifier(left, start), p.stringList(), negated}
	case p.accept("LIKE"):
		return p.like(p.identifier(left, start), negated)
	case negated:
		p.expected("BETWEEN, IN or LIKE")
	}
	return left
}

func (p *parser) identifier(e Expr, offset int) Identifier {
	name, ok := e.(Identifier)
	if !ok {
		p.failAt(offset, "expected a property's name")
	}
	return name
}

func (p *parser) stringList() []string {
	p.require("(")
	items := []string{p.requireString()}
	for p.accept(",") {
		items = append(items, p.requireString())
	}
	p.require(")")
	return items
}

func (p *parser) like(name Identifier, negated bool) Expr {
	patternAt := p.token.offset
	e := Like{Name: name, Pattern: p.requireString(), Negated: negated}
	if p.accept("ESCAPE") {
		escapeAt := p.token.offset
		e.Escape = p.requireString()
		if utf8.RuneCountInString(e.Escape) != 1 {
			p.failAt(escapeAt, "the escape must be one character")
		}
	}
	if _, complete := e.steps(); !complete {
		p.failAt(patternAt, "the pattern ends with its escape character")
	}
	return e
}

func (p *parser) sum() Expr     { return p.chain(p.product, "+", "-") }
func (p *parser) product() Expr { return p.chain(p.signed, "*", "/") }

func (p *parser) chain(parse func() Expr, operators ...string) Expr {
	start := p.token.offset
	left := parse()
	for p.at(operators...) {
		left = Arithmetic{p.check(left, typeNumber, start), Operator(p.take()), p.typed(typeNumber, parse)}
	}
	return left
}

func (p *parser) signed() Expr {
	if !p.at("+", "-") {
		return p.atom()
	}
	sign := p.take()
	if p.token.kind == tokenNumber {
		return p.number(sign)
	}
	e := Signed{Operator(sign), p.nested(func() Expr { return p.typed(typeNumber, p.signed) })}
	if _, constant := e.Operand.(Literal); constant {
		return Literal{value(e, nil)}
	}
	return e
}

func (p *parser) atom() Expr {
	switch {
	case p.token.kind == tokenIdentifier:
		return Identifier(p.take())
	case p.token.kind == tokenString:
		return Literal{p.take()}
	case p.token.kind == tokenNumber:
		return p.number("")
	case p.at("TRUE", "FALSE"):
		return Literal{p.take() == "TRUE"}
	case p.at("NULL"):
		p.failAt(p.token.offset, "NULL is no value: test for it with IS NULL")
	case !p.at("("):
		p.expected("a name, a value or (")
	}
	return p.nested(func() Expr {
		p.advance()
		e := p.or()
		p.require(")")
		return e
	})
}

// exprType is what can be told of an expression's type without a message.
type exprType string

const (
	typeBoolean exprType = "a condition"
	typeNumber  exprType = "a number"
	typeString  exprType = "a string"
)

func (p *parser) typed(want exprType, parse func() Expr) Expr {
	start := p.token.offset
	return p.check(parse(), want, start)
}

func (p *parser) check(e Expr, want exprType, offset int) Expr {
	have := typeBoolean
	switch e := e.(type) {
	case Identifier:
		have = want
	case Arithmetic, Signed:
		have = typeNumber
	case Literal:
		switch e.Value.(type) {
		case string:
			have = typeString
		case int64, float64:
			have = typeNumber
		}
	}
	if have != want {
		p.failAt(offset, "expected %s, found %s", want, have)
	}
	return e
}
