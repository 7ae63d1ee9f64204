package reach

import (
	"strings"
	"testing"
)

func TestEachNodeComesOnceNearestFirst(t *testing.T) {
	g := Graph[string]{}
	for _, edge := range []string{"ab", "ac", "bd", "cd", "da", "ee", "fa"} {
		g.Add(edge[:1], edge[1:])
	}
	for starts, want := range map[string]string{"": "", "a": "abcd", "dd": "dabc", "ec": "ecdab", "z": "z"} {
		if got := strings.Join(g.From(strings.Split(starts, "")...), ""); got != want {
			t.Errorf("from %q: got %q, want %q", starts, got, want)
		}
	}
}
