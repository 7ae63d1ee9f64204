package prover

import (
	"math"
	"math/bits"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
)

// header is one header that some binding or selector reads. Its possible values
// fall into classes that no test tells apart, and samples has one of each at
// least. The diagram holds a sample's number: 0 is "absent", and any number
// past the samples is the last one.
type header struct {
	name     string
	samples  []any
	numbers  map[string]int // by MarshalValue
	firstBit int32
	width    int
	levels   *headerLevels // nil unless a subscription tests its level
}

// headerSpace is all the headers of a vhost, in the order of their bits.
type headerSpace struct {
	*logic
	headers []*header
	named   map[string]*header
}

func (s *headerSpace) header(name string) *header {
	if s.named[name] == nil {
		s.named[name] = &header{name: name, numbers: map[string]int{}}
		s.headers = append(s.headers, s.named[name])
	}
	return s.named[name]
}

func (h *header) add(values ...any) {
	for _, value := range values {
		if id := amqpside.MarshalValue(value); h.numbers[id] == 0 {
			h.samples = append(h.samples, value)
			h.numbers[id] = len(h.samples)
		}
	}
}

func (h *header) has(value any) bool { return h.numbers[amqpside.MarshalValue(value)] != 0 }

// unusedText returns a string that is no sample, alone or as the item of an array.
func (h *header) unusedText() string {
	other := "other"
	for i := 2; h.has(other) || h.has([]any{other}); i++ {
		other = "other" + strconv.Itoa(i)
	}
	return other
}

// relatives returns value and the other values that either broker may hold
// equal to it, or that lie next to it in order.
func relatives(value any) []any {
	switch v := value.(type) {
	case int64:
		return slices.Concat([]any{v}, around(float64(v)), []any{time.Unix(v, 0)})
	case float64:
		return append([]any{v}, around(v)...)
	case string:
		if original, err := amqpside.UnmarshalValue(v); strings.HasPrefix(v, amqpside.TaggedPrefix) && err == nil {
			return []any{v, []byte(v), original}
		}
		return []any{v, []byte(v)}
	case []any, amqpside.Table:
		return []any{v, []any{}, amqpside.Table{}}
	default:
		return []any{v}
	}
}

func around(f float64) []any {
	values := []any{f, -f, math.Nextafter(f, math.Inf(1)), math.Nextafter(f, math.Inf(-1))}
	if math.Abs(f) < math.MaxInt64 {
		n := int64(math.Floor(f))
		values = append(values, n, n+1, n-1, time.Unix(n, 0))
	}
	return values
}

func (s *headerSpace) noteBinding(b amqpside.Binding) {
	for _, c := range b.HeadersMatch().Conditions {
		s.header(c.Name).add(relatives(c.Value)...)
	}
}

// noteSelector gives each property the literals that stand in a test with it.
func (s *headerSpace) noteSelector(e selector.Expr) {
	forEachTest(e, func(test selector.Expr) {
		var values []any
		selector.Walk(test, func(node selector.Expr) {
			switch node := node.(type) {
			case selector.Literal:
				values = append(values, relatives(node.Value)...)
			case selector.Arithmetic:
				values = append(values, int64(0), int64(1), int64(2), int64(-1))
			case selector.In:
				for _, item := range node.Set {
					values = append(values, relatives(item)...)
				}
			case selector.Like:
				for _, filler := range []string{"", "x", "yz"} {
					example, _ := node.Example(filler)
					values = append(values, relatives(example)...)
				}
			}
		})
		for _, name := range identifiers(test) {
			if name, isHeader := mapper.HeaderName(name); isHeader {
				s.header(name).add(values...)
			}
		}
	})
}

// seal adds the values that equal no literal, and lays out the bits.
func (s *headerSpace) seal() {
	var next int32
	for _, h := range s.headers {
		other := h.unusedText()
		h.add(other, true, false, int64(0), 0.5, math.NaN(), nil)
		if h.levels != nil {
			h.addPrefixClasses()
		}
		h.samples = append(h.samples, other) // the last one must equal no literal
		if h.levels != nil {
			h.levels.index(h.samples)
		}
		h.firstBit, h.width = next, bits.Len(uint(len(h.samples)))
		next += int32(h.width)
	}
}

func (s *headerSpace) absent(h *header) condition { return s.equals(h.firstBit, h.width, 0) }

// matches is the condition under which a headers binding of the vhost matches.
func (s *headerSpace) matches(b amqpside.Binding, vhost *amqpside.Vhost) condition {
	match := b.HeadersMatch()
	combine, result := s.and, always
	if match.Any {
		combine, result = s.or, never
	}
	for _, c := range slices.Backward(match.Conditions) {
		h, holds := s.named[c.Name], never
		switch {
		case c.Name == "BCC": // headers exchanges never see it
		case c.Value == nil:
			holds = s.not(s.absent(h))
		default:
			for _, value := range relatives(c.Value) {
				if vhost.Satisfies(value, c) {
					holds = s.or(holds, s.equals(h.firstBit, h.width, h.numbers[amqpside.MarshalValue(value)]))
				}
			}
		}
		result = combine(holds, result)
	}
	return result
}

// example returns as few headers as satisfy c, which must not be never.
func (s *headerSpace) example(c condition) amqpside.Table {
	type step struct {
		header         *header
		number, length int
		rest           condition
	}
	best := map[condition]step{always: {}}
	var solve func(condition) step
	solve = func(c condition) step {
		if known, ok := best[c]; ok {
			return known
		}
		h := s.headers[sort.Search(len(s.headers), func(i int) bool { return s.headers[i].firstBit > s.nodes[c].bit })-1]
		choice := step{length: math.MaxInt}
		for n := range len(h.samples) + 1 {
			if rest := s.restrict(c, h.firstBit, h.width, n); rest != never {
				if length := solve(rest).length + min(n, 1); length < choice.length {
					choice = step{h, n, length, rest}
				}
			}
		}
		best[c] = choice
		return choice
	}
	headers := amqpside.Table{}
	for at := solve(c); at.header != nil; at = best[at.rest] {
		if at.number > 0 {
			headers[at.header.name] = at.header.samples[at.number-1]
		}
	}
	return headers
}
