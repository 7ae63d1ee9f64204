package selector_test

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/selector"
)

func lookup(name string) any {
	return map[string]any{"s": "O'Brien", "n": int32(7), "f": 2.5, "yes": true, "pct": "5%_é", "größe": int8(1)}[name]
}

var evaluations = map[selector.Truth][]string{
	selector.True: {
		"", "s = 'O''Brien'", "n = 7.0", "n <> 8", "f > 2", "yes", "yes = true", "größe = 1", "gone IS NULL", "n is not null",
		"n / 2 = 3", "n / 2.0 = 3.5", "1 + 2 * 3 = n", "10 - 2 - 1 = n", "-n = - 7", "- -7 = +n", "0x7 = 07", "7L = 7E0", ".5f = 5.e-1d",
		"-9223372036854775808 < 9223372036854775807", "n BETWEEN 7 AND 7.5", "n NOT BETWEEN 8 AND gone", "s IN ('a', 'O''Brien')",
		"s NOT IN ('a')", "s LIKE 'O_B%'", "s LIKE '%%n'", `pct LIKE '5\%\__' ESCAPE '\'`, "s NOT LIKE 'o%'",
		"gone = 1 OR yes", "NOT (gone = 1 AND FALSE)", "NOT s = 1", "TRUE OR FALSE AND FALSE", "(n = 7) = yes", "f / 0 > 1e308",
	},
	selector.False: {
		"s = 1", "s <> 1", "n = '7'", "yes = 1", "s > n", "s", "n IN ('7')", "n LIKE '7'", "s LIKE 'O'", "s LIKE ''", "S IS NOT NULL",
		"gone = 1 AND FALSE", "NOT yes OR FALSE", "s BETWEEN 1 AND 2", "s NOT BETWEEN 1 AND 2", "n BETWEEN 8 AND gone",
	},
	selector.Unknown: {
		"gone", "gone = 1", "gone <> 1", "NOT gone = 1", "gone + 1 = 2", "gone IN ('a')", "gone NOT LIKE '%'", "gone = 1 AND yes",
		"gone = 1 OR FALSE", "n / 0 = 1", "s + 1 = 2", "gone NOT BETWEEN 1 AND 2",
	},
}

func TestEval(t *testing.T) {
	for want, texts := range evaluations {
		for _, text := range texts {
			e, err := selector.Parse(text)
			if err != nil {
				t.Errorf("%s: %v", text, err)
			} else if got := selector.Eval(e, lookup); got != want {
				t.Errorf("%s: got %d, want %d", text, got, want)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"a = ", "position 5: expected a name, a value or (, but the selector ends"},
		{"é = 'x", "position 5: the string is not closed"},
		{`a = "x"`, "position 5: unexpected '\"'; strings go in single quotes"},
		{"a != 1", "position 3: unexpected '!'; inequality is <>"},
		{"a = 1 b", `position 7: expected AND, OR or the end, found "b"`},
		{"a = b = c", "position 7"},
		{"(a", "position 3: expected )"},
		{"a = NULL", "position 5: NULL is no value"},
		{"1 + 2", "position 1: expected a condition, found a number"},
		{"a < 'b'", "position 5: expected a number, found a string"},
		{"a AND 'b'", "position 7: expected a condition"},
		{"a IN (1)", "position 7: expected a string"},
		{"'a' LIKE 'a'", "position 1: expected a property's name"},
		{"a NOT NULL", "position 7: expected BETWEEN, IN or LIKE"},
		{"a LIKE 'x' ESCAPE 'ab'", "position 19: the escape must be one character"},
		{"a LIKE 'x!' ESCAPE '!'", "position 8: the pattern ends with its escape"},
		{"a = 9223372036854775808", "position 5: the number is malformed or out of range"},
		{"a = 1x", "position 5: malformed number"},
		{"a = '\xff'", "position 6: not valid UTF-8"},
		{strings.Repeat("(", 5000), "position 101: nested deeper than 100"},
		{strings.Repeat("NOT ", 5000), "nested deeper"},
		{strings.Repeat("-", 5000), "nested deeper"},
		{strings.Repeat(" ", selector.MaxLength+1), "longer than"},
	} {
		_, err := selector.Parse(c.text)
		if _, ok := errors.AsType[*selector.SyntaxError](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func drawName(r *rapid.T) selector.Identifier {
	return rapid.SampledFrom([]selector.Identifier{"a", "$b", "nota", "é1"}).Draw(r, "name")
}

func drawNumber(r *rapid.T, depth int) selector.Expr {
	switch rapid.IntRange(0, min(2+2*depth, 4)).Draw(r, "number") {
	case 0:
		return drawName(r)
	case 1:
		return selector.Literal{Value: rapid.Int64().Draw(r, "integer")}
	case 2:
		return selector.Literal{Value: rapid.Float64().Draw(r, "float")}
	case 3:
		return selector.Signed{Operator: selector.Subtract, Operand: selector.Arithmetic{Left: drawName(r), Operator: selector.Add, Right: drawNumber(r, depth-1)}}
	default:
		operator := rapid.SampledFrom([]selector.Operator{"+", "-", "*", "/"}).Draw(r, "operator")
		return selector.Arithmetic{Left: drawNumber(r, depth-1), Operator: operator, Right: drawNumber(r, depth-1)}
	}
}

func drawCondition(r *rapid.T, depth int) selector.Expr {
	text, negated := rapid.StringOf(rapid.RuneFrom([]rune("a'%_ \n\\é"))).Draw(r, "text"), rapid.Bool().Draw(r, "negated")
	switch rapid.IntRange(0, min(5+4*depth, 9)).Draw(r, "condition") {
	case 0:
		return selector.Comparison{Left: drawName(r), Operator: selector.Equal, Right: selector.Literal{Value: text}}
	case 1:
		return selector.Comparison{Left: drawNumber(r, 2), Operator: selector.Less, Right: drawNumber(r, 2)}
	case 2:
		return selector.Between{Value: drawNumber(r, 1), Low: drawNumber(r, 1), High: drawNumber(r, 1), Negated: negated}
	case 3:
		return selector.In{Name: drawName(r), Set: []string{text, ""}, Negated: negated}
	case 4:
		return selector.Like{Name: drawName(r), Pattern: text + "x", Escape: "'", Negated: negated}
	case 5:
		return selector.IsNull{Name: drawName(r), Negated: negated}
	case 6:
		return selector.Not{Operand: drawCondition(r, depth-1)}
	case 7:
		return selector.And{drawCondition(r, depth-1), drawCondition(r, depth-1)}
	case 8:
		return selector.Or{drawCondition(r, depth-1), drawCondition(r, depth-1), selector.Literal{Value: negated}}
	default:
		return selector.Comparison{Left: drawCondition(r, depth-1), Operator: selector.NotEqual, Right: drawCondition(r, depth-1)}
	}
}

func TestPrintingRoundTrips(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := drawCondition(r, 3)
		if got, err := selector.Parse(want.String()); err != nil || !reflect.DeepEqual(got, want) {
			r.Fatalf("%s came back as %v, %v", want, got, err)
		}
	})
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		pattern, text := rapid.StringMatching(`[aé%_]{0,6}`).Draw(r, "pattern"), rapid.StringMatching(`[aé]{0,6}`).Draw(r, "text")
		want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$").MatchString(text)
		if got := selector.Eval(selector.Like{Name: "s", Pattern: pattern}, func(string) any { return text }); (got == selector.True) != want {
			r.Fatalf("%q LIKE %q is %d", text, pattern, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, texts := range evaluations {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := selector.Parse(text)
		if fault, ok := errors.AsType[*selector.SyntaxError](err); err != nil {
			if !ok || fault.Position < 1 || fault.Position > len(text)+1 {
				t.Fatalf("bad error %#v", err)
			}
			return
		}
		if printed := e.String(); len(printed) <= selector.MaxLength {
			again, err := selector.Parse(printed)
			if err != nil || !reflect.DeepEqual(again, e) || selector.Eval(again, lookup) != selector.Eval(e, lookup) {
				t.Fatalf("printed as %q, which parses to %v, %v", printed, again, err)
			}
		}
	})
}
