package keys

import "testing"

func TestCoversAndOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b             string
		covers, overlaps bool
	}{
		{"a.b", "a.b", true, true}, {"a.b", "a.c", false, false}, {"a.*", "a.b", true, true}, {"a.b", "a.*", false, true},
		{"#", "", true, true}, {"*", "", false, false}, {"*", "#", false, true}, {"a.#", "a.*.#", true, true},
		{"a.#", "#.b", false, true}, {"#.a", "#.b", false, false}, {"#.b.#", "a.b.*", true, true}, {"a.*", "*.*.c", false, false},
	} {
		a, b := Topic(c.a), Topic(c.b)
		if a.Covers(b) != c.covers || a.Overlaps(b) != c.overlaps || b.Overlaps(a) != c.overlaps {
			t.Errorf("%q and %q: covers %t, overlaps %t", c.a, c.b, a.Covers(b), a.Overlaps(b))
		}
	}
	if Literal("*").Overlaps(Literal("a")) {
		t.Error("a literal star acts as a wildcard")
	}
}
