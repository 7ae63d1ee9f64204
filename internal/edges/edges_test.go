package edges

import (
	"strconv"
	"strings"
	"testing"
)

func TestEveryEdgeIsFoundAndNoOther(t *testing.T) {
	var table Table
	word := func(i int32) string { return strings.Repeat("w", int(i%30)) + strconv.Itoa(int(i/7)) }
	for i := int32(1); i <= 5000; i++ {
		if got := table.Get(i%7+1, word(i)); got != 0 {
			t.Fatalf("edge %d is %d before it is set", i, got)
		}
		table.Set(i%7+1, word(i), i)
	}
	for i := int32(1); i <= 5000; i++ {
		if got := table.Get(i%7+1, word(i)); got != i {
			t.Fatalf("edge %d leads to %d", i, got)
		}
	}
}
