package amqpside

import (
	"strings"
	"unicode/utf8"
)

// maxScanDepth leaves the rare value that nests deeper to encoding/json, which has a limit of its own.
const maxScanDepth = 16

// taggedScanner reads the usual text of MarshalValue faster than encoding/json,
// in which a replay would spend a third of its time. It gives up on all else: other spacing or
// order, an escape, a decimal, a name that is not UTF-8.
type taggedScanner struct {
	rest   string
	gaveUp bool
}

func scanTagged(text string) (t tagged, ok bool) {
	s := taggedScanner{rest: text}
	t = s.value(0)
	return t, !s.gaveUp && s.rest == ""
}

func (s *taggedScanner) value(depth int) (t tagged) {
	s.expect("{")
	if s.skip(`"name":`) {
		t.Name = s.text()
		s.expect(",")
	}
	s.expect(`"amqp_type":`)
	t.Type = s.text()
	if s.skip(`,"value":`) {
		t.Value = s.text()
	}
	if depth < maxScanDepth && s.skip(`,"items":[`) {
		for more := true; more; more = s.skip(",") {
			t.Items = append(t.Items, s.value(depth+1))
		}
		s.expect("]")
	}
	s.expect("}")
	return t
}

func (s *taggedScanner) text() string {
	s.expect(`"`)
	text, rest, closed := strings.Cut(s.rest, `"`)
	s.rest = rest
	if !closed || strings.ContainsFunc(text, needsDecoding) {
		s.gaveUp = true
	}
	return text
}

func needsDecoding(r rune) bool { return r < ' ' || r == '\\' || r == utf8.RuneError }

func (s *taggedScanner) skip(literal string) (found bool) {
	if !s.gaveUp {
		s.rest, found = strings.CutPrefix(s.rest, literal)
	}
	return found
}

func (s *taggedScanner) expect(literal string) {
	if !s.skip(literal) {
		s.gaveUp = true
	}
}
