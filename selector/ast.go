// Package selector parses, prints and evaluates JMS 1.1 message selectors.
package selector

// Expr is a node of a selector. String prints it as text that parses to the
// same tree.
type Expr interface {
	String() string
	precedence() precedence
}

// Identifier is the value of a message property, or NULL if there is none.
type Identifier string

// Literal holds a string, a bool, an int64 or a finite float64.
type Literal struct{ Value any }

// And is true if all its operands are. It has two or more.
type And []Expr

// Or is true if any of its operands is. It has two or more.
type Or []Expr

// Not swaps true and false, and leaves unknown.
type Not struct{ Operand Expr }

// Operator is a comparison or an arithmetic operator, as it is written.
type Operator string

// The operators.
const (
	Equal          Operator = "="
	NotEqual       Operator = "<>"
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
	Add            Operator = "+"
	Subtract       Operator = "-"
	Multiply       Operator = "*"
	Divide         Operator = "/"
)

// Comparison compares two values.
type Comparison struct {
	Left     Expr
	Operator Operator
	Right    Expr
}

// Arithmetic computes with two numbers.
type Arithmetic struct {
	Left     Expr
	Operator Operator
	Right    Expr
}

// Signed puts Add or Subtract before an operand that is not a Literal.
type Signed struct {
	Operator Operator
	Operand  Expr
}

// Between is "Value [NOT] BETWEEN Low AND High", both ends included.
type Between struct {
	Value, Low, High Expr
	Negated          bool
}

// In is "Name [NOT] IN (Set)".
type In struct {
	Name    Identifier
	Set     []string
	Negated bool
}

// Like is "Name [NOT] LIKE Pattern [ESCAPE Escape]".
type Like struct {
	Name    Identifier
	Pattern string
	Escape  string // one character, or none
	Negated bool
}

// IsNull is "Name IS [NOT] NULL".
type IsNull struct {
	Name    Identifier
	Negated bool
}

// Walk calls visit for e and every node below it, from left to right.
func Walk(e Expr, visit func(Expr)) {
	visit(e)
	var operands []Expr
	switch e := e.(type) {
	case And:
		operands = e
	case Or:
		operands = e
	case Not:
		operands = []Expr{e.Operand}
	case Signed:
		operands = []Expr{e.Operand}
	case Comparison:
		operands = []Expr{e.Left, e.Right}
	case Arithmetic:
		operands = []Expr{e.Left, e.Right}
	case Between:
		operands = []Expr{e.Value, e.Low, e.High}
	case In:
		operands = []Expr{e.Name}
	case Like:
		operands = []Expr{e.Name}
	case IsNull:
		operands = []Expr{e.Name}
	}
	for _, operand := range operands {
		Walk(operand, visit)
	}
}
