package selector

import (
	"fmt"
	"strconv"
	"strings"
)

type precedence uint8

const (
	precOr precedence = iota
	precAnd
	precNot
	precComparison
	precSum
	precProduct
	precSign
	precAtom
)

func (Or) precedence() precedence         { return precOr }
func (And) precedence() precedence        { return precAnd }
func (Not) precedence() precedence        { return precNot }
func (Comparison) precedence() precedence { return precComparison }
func (Between) precedence() precedence    { return precComparison }
func (In) precedence() precedence         { return precComparison }
func (Like) precedence() precedence       { return precComparison }
func (IsNull) precedence() precedence     { return precComparison }
func (Signed) precedence() precedence     { return precSign }
func (Identifier) precedence() precedence { return precAtom }
func (Literal) precedence() precedence    { return precAtom }

func (e Arithmetic) precedence() precedence {
	if e.Operator == Add || e.Operator == Subtract {
		return precSum
	}
	return precProduct
}

// operand prints e, in brackets if it binds less tightly than its place needs.
func operand(e Expr, needs precedence) string {
	if e.precedence() < needs {
		return "(" + e.String() + ")"
	}
	return e.String()
}

func join(operands []Expr, word string, needs precedence) string {
	parts := make([]string, len(operands))
	for i, e := range operands {
		parts[i] = operand(e, needs)
	}
	return strings.Join(parts, word)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func not(negated bool) string {
	if negated {
		return "NOT "
	}
	return ""
}

func (e Or) String() string         { return join(e, " OR ", precAnd) }
func (e And) String() string        { return join(e, " AND ", precNot) }
func (e Not) String() string        { return "NOT " + operand(e.Operand, precNot) }
func (e Signed) String() string     { return string(e.Operator) + operand(e.Operand, precSign) }
func (e Identifier) String() string { return string(e) }
func (e IsNull) String() string     { return fmt.Sprintf("%s IS %sNULL", e.Name, not(e.Negated)) }

func (e Comparison) String() string {
	return fmt.Sprintf("%s %s %s", operand(e.Left, precSum), e.Operator, operand(e.Right, precSum))
}

func (e Arithmetic) String() string {
	return fmt.Sprintf("%s %s %s", operand(e.Left, e.precedence()), e.Operator, operand(e.Right, e.precedence()+1))
}

func (e Between) String() string {
	return fmt.Sprintf("%s %sBETWEEN %s AND %s", operand(e.Value, precSum), not(e.Negated), operand(e.Low, precSum), operand(e.High, precSum))
}

func (e In) String() string {
	items := make([]string, len(e.Set))
	for i, item := range e.Set {
		items[i] = quote(item)
	}
	return fmt.Sprintf("%s %sIN (%s)", e.Name, not(e.Negated), strings.Join(items, ", "))
}

func (e Like) String() string {
	text := fmt.Sprintf("%s %sLIKE %s", e.Name, not(e.Negated), quote(e.Pattern))
	if e.Escape != "" {
		text += " ESCAPE " + quote(e.Escape)
	}
	return text
}

func (e Literal) String() string {
	switch v := e.Value.(type) {
	case string:
		return quote(v)
	case float64:
		text := strconv.FormatFloat(v, 'G', -1, 64)
		if !strings.ContainsAny(text, ".E") {
			text += ".0"
		}
		return text
	default:
		return strings.ToUpper(fmt.Sprint(v))
	}
}
