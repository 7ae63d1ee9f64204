package amqpside

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
)

// Condition is one test of a headers binding. A nil Value asks only that the
// header be present.
type Condition struct {
	Name  string
	Value any // as in a Table
}

// HeadersMatch is what a binding asks of a message on a headers exchange. With
// no conditions, it matches everything, or nothing if Any is set.
type HeadersMatch struct {
	Any        bool
	Conditions []Condition // sorted by name
}

// HeadersMatch reads the binding's arguments as a headers exchange does.
func (b Binding) HeadersMatch() HeadersMatch {
	mode, _ := b.Arguments["x-match"].(string)
	match := HeadersMatch{Any: strings.HasPrefix(mode, "any")}
	withX := strings.HasSuffix(mode, "-with-x")
	for _, name := range slices.Sorted(maps.Keys(b.Arguments)) {
		if name != "x-match" && (withX || !strings.HasPrefix(name, "x-")) {
			match.Conditions = append(match.Conditions, Condition{name, b.Arguments[name]})
		}
	}
	return match
}

func checkMatchMode(arguments Table) error {
	mode, set := arguments["x-match"]
	if text, _ := mode.(string); set && !slices.Contains([]string{"all", "any", "all-with-x", "any-with-x"}, text) {
		return errors.New("x-match must be all, any, all-with-x or any-with-x")
	}
	return nil
}

// headerTest is a condition in a form that can key a map: two values that
// RabbitMQ holds equal give the same test.
type headerTest struct {
	name   string
	kind   valueKind
	number uint64
	text   string
}

type valueKind uint8

const (
	kindPresent valueKind = iota
	kindText
	kindInteger
	kindFloat
	kindOther
)

// equality holds the rules for comparing values that differ by version.
type equality struct {
	numbersByValue bool // 1 equals 1.0
	signedZero     bool // 0.0 differs from -0.0
}

func equalityOf(v *Vhost) equality {
	return equality{numbersByValue: v.OlderThan(3, 13), signedZero: !v.OlderThan(4, 0)}
}

// Satisfies reports whether a header with the given value meets c in this vhost.
func (v *Vhost) Satisfies(value any, c Condition) bool {
	e := equalityOf(v)
	return c.Value == nil || e.test(c.Name, value) == e.test(c.Name, c.Value)
}

func (e equality) test(name string, value any) headerTest {
	if n, ok := integer(value); ok {
		return headerTest{name: name, kind: kindInteger, number: uint64(n)}
	}
	switch v := value.(type) {
	case nil:
		return headerTest{name: name, kind: kindPresent}
	case string:
		return headerTest{name: name, kind: kindText, text: v}
	case []byte:
		return e.test(name, string(v))
	case float32:
		return e.test(name, float64(v))
	case float64:
		if e.numbersByValue && v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return e.test(name, int64(v))
		}
		if v == 0 && !e.signedZero {
			v = 0
		}
		return headerTest{name: name, kind: kindFloat, number: math.Float64bits(v)}
	case interface{ Unix() int64 }:
		if e.numbersByValue {
			return e.test(name, v.Unix())
		}
	case Table:
		if len(v) == 0 {
			value = []any{}
		}
	}
	return headerTest{name: name, kind: kindOther, text: MarshalValue(value)}
}

func integer(value any) (int64, bool) {
	switch v := value.(type) {
	case int8:
		return int64(v), true
	case uint8:
		return int64(v), true
	case int16:
		return int64(v), true
	case uint16:
		return int64(v), true
	case int32:
		return int64(v), true
	case uint32:
		return int64(v), true
	case int64:
		return v, true
	case int:
		return int64(v), true
	default:
		return 0, false
	}
}

// headersIndex finds bindings from a message's headers, so that bindings on
// other names or values cost nothing.
type headersIndex struct {
	equality equality
	always   []int32
	names    map[string]bool
	byTest   map[headerTest][]headersEntry
}

// headersEntry is a binding filed under one test, with the tests that must hold too.
type headersEntry struct {
	binding int32
	also    []headerTest
}

func newHeadersIndex(v *Vhost) *headersIndex {
	return &headersIndex{equality: equalityOf(v), names: map[string]bool{}, byTest: map[headerTest][]headersEntry{}}
}

func (x *headersIndex) add(b Binding, id int32) {
	match := b.HeadersMatch()
	tests := make([]headerTest, len(match.Conditions))
	for i, c := range match.Conditions {
		tests[i] = x.equality.test(c.Name, c.Value)
		x.names[c.Name] = true
	}
	switch {
	case match.Any:
		for _, t := range tests {
			x.byTest[t] = append(x.byTest[t], headersEntry{binding: id})
		}
	case len(tests) == 0:
		x.always = append(x.always, id)
	default:
		rarest := slices.MinFunc(tests, func(a, b headerTest) int { return len(x.byTest[a]) - len(x.byTest[b]) })
		x.byTest[rarest] = append(x.byTest[rarest], headersEntry{binding: id, also: tests})
	}
}

func (x *headersIndex) match(found []int32, headers Table) []int32 {
	found = append(found, x.always...)
	for name, value := range headers {
		if !x.names[name] || name == "BCC" {
			continue
		}
		found = x.collect(found, headerTest{name: name, kind: kindPresent}, headers)
		if value != nil {
			found = x.collect(found, x.equality.test(name, value), headers)
		}
	}
	return found
}

func (x *headersIndex) collect(found []int32, passed headerTest, headers Table) []int32 {
	fails := func(t headerTest) bool {
		value, present := headers[t.name]
		return !present || t.name == "BCC" || t.kind != kindPresent && x.equality.test(t.name, value) != t
	}
	for _, entry := range x.byTest[passed] {
		if !slices.ContainsFunc(entry.also, fails) {
			found = append(found, entry.binding)
		}
	}
	return found
}
