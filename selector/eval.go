package selector

import "slices"

// Truth is the result of a condition. A selector picks a message only if it is True.
type Truth uint8

// The truths, in the order in which AND is the minimum and OR the maximum.
const (
	False Truth = iota
	Unknown
	True
)

func truthOf(holds bool) Truth {
	if holds {
		return True
	}
	return False
}

func (t Truth) negatedIf(negated bool) Truth {
	if negated {
		return True - t
	}
	return t
}

// Lookup returns a property's value: a string, a bool, a signed integer or a
// float, or nil if the message has none.
type Lookup func(name string) any

// Eval evaluates a condition. Whatever involves a missing property is Unknown,
// and comparing unlike types is False.
func Eval(e Expr, lookup Lookup) Truth {
	switch e := e.(type) {
	case And:
		result := True
		for i := 0; i < len(e) && result != False; i++ {
			result = min(result, Eval(e[i], lookup))
		}
		return result
	case Or:
		result := False
		for i := 0; i < len(e) && result != True; i++ {
			result = max(result, Eval(e[i], lookup))
		}
		return result
	case Not:
		return Eval(e.Operand, lookup).negatedIf(true)
	case Comparison:
		return compare(value(e.Left, lookup), e.Operator, value(e.Right, lookup))
	case Between:
		v, low, high := value(e.Value, lookup), value(e.Low, lookup), value(e.High, lookup)
		if e.Negated {
			return max(compare(v, Less, low), compare(v, Greater, high))
		}
		return min(compare(v, GreaterOrEqual, low), compare(v, LessOrEqual, high))
	case In:
		return testString(lookup(string(e.Name)), func(s string) bool { return slices.Contains(e.Set, s) }).negatedIf(e.Negated)
	case Like:
		return testString(lookup(string(e.Name)), e.matches).negatedIf(e.Negated)
	case IsNull:
		return truthOf(lookup(string(e.Name)) == nil).negatedIf(e.Negated)
	default:
		return compare(value(e, lookup), Equal, true)
	}
}

func testString(v any, test func(string) bool) Truth {
	if v == nil {
		return Unknown
	}
	text, isString := v.(string)
	return truthOf(isString && test(text))
}

// value gives numbers as int64 or float64, and NULL as nil.
func value(e Expr, lookup Lookup) any {
	switch e := e.(type) {
	case Literal:
		return e.Value
	case Identifier:
		return widen(lookup(string(e)))
	case Arithmetic:
		return compute(value(e.Left, lookup), e.Operator, value(e.Right, lookup))
	case Signed:
		if e.Operator == Subtract {
			return compute(int64(-1), Multiply, value(e.Operand, lookup))
		}
		return compute(int64(1), Multiply, value(e.Operand, lookup))
	}
	if truth := Eval(e, lookup); truth != Unknown {
		return truth == True
	}
	return nil
}

func widen(v any) any {
	switch v := v.(type) {
	case int8:
		return int64(v)
	case int16:
		return int64(v)
	case int32:
		return int64(v)
	case int:
		return int64(v)
	case float32:
		return float64(v)
	default:
		return v
	}
}

// promote turns an integer into a float if the other operand is one.
func promote(v, other any) any {
	if n, isInteger := v.(int64); isInteger {
		if _, isFloat := other.(float64); isFloat {
			return float64(n)
		}
	}
	return v
}

func both[T any](a, b any) (x, y T, ok bool) {
	x, okX := a.(T)
	y, okY := b.(T)
	return x, y, okX && okY
}

func compare(a any, op Operator, b any) Truth {
	if a == nil || b == nil {
		return Unknown
	}
	a, b = promote(a, b), promote(b, a)
	if x, y, ok := both[int64](a, b); ok {
		return truthOf(order(x, op, y))
	}
	if x, y, ok := both[float64](a, b); ok {
		return truthOf(order(x, op, y))
	}
	_, _, strings := both[string](a, b)
	_, _, booleans := both[bool](a, b)
	return truthOf((strings || booleans) && (op == Equal && a == b || op == NotEqual && a != b))
}

func order[T int64 | float64](a T, op Operator, b T) bool {
	switch op {
	case Equal:
		return a == b
	case NotEqual:
		return a != b
	case Less:
		return a < b
	case LessOrEqual:
		return a <= b
	case Greater:
		return a > b
	default:
		return a >= b
	}
}

// compute gives NULL for what is not a number, and for an integer divided by zero.
func compute(a any, op Operator, b any) any {
	a, b = promote(a, b), promote(b, a)
	if x, y, ok := both[int64](a, b); ok && (op != Divide || y != 0) {
		return apply(x, op, y)
	}
	if x, y, ok := both[float64](a, b); ok {
		return apply(x, op, y)
	}
	return nil
}

func apply[T int64 | float64](a T, op Operator, b T) T {
	switch op {
	case Add:
		return a + b
	case Subtract:
		return a - b
	case Multiply:
		return a * b
	default:
		return a / b
	}
}
