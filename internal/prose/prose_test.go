package prose

import (
	"slices"
	"strings"
	"testing"
)

func TestListsOfEveryLength(t *testing.T) {
	for _, c := range []struct{ items, some, atMost, lines, and string }{
		{"", "", "", "", ""},
		{"a", "a", "a", "a", "a"},
		{"a b", "a, b", "a, b", "a|b", "a and b"},
		{"a b c", "a, b and 1 more", "a and 2 more", "a|b|and 1 more", "a, b and c"},
		{"a b c d", "a, b and 2 more", "a and 3 more", "a|b|and 2 more", "a, b, c and d"},
	} {
		items := strings.Fields(c.items)
		got := []string{Some(items, 2), AtMost(items, 2), strings.Join(Lines(items, 2), "|"), And(items)}
		if want := []string{c.some, c.atMost, c.lines, c.and}; !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", c.items, got, want)
		}
		if !slices.Equal(items, strings.Fields(c.items)) {
			t.Errorf("%q became %q", c.items, items)
		}
	}
}

func TestQuotedNamesWithAnotherSeparator(t *testing.T) {
	got := Join(Quoted([]string{"a\n", `"b"`, "c"}), "; ", 2)
	if want := `"a\n"; "\"b\"" and 1 more`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
