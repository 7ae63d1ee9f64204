package retry

import (
	"strings"
	"testing"
)

func TestAProblemIsNewsOnceUntilItHasGoneAway(t *testing.T) {
	var told Told[string]
	for _, round := range [][2]string{{"a b a", "a b"}, {"a b", ""}, {"b c", "c"}, {"a b c", "a"}, {"", ""}, {"b", "b"}} {
		if got := strings.Join(told.News(strings.Fields(round[0])), " "); got != round[1] {
			t.Errorf("of %q, the news is %q, want %q", round[0], got, round[1])
		}
	}
	told.KeepOnly("b", "d")
	if told.First("b") || !told.First("d") {
		t.Error("KeepOnly must neither forget what stands, nor take it as told")
	}
}
