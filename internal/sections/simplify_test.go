package sections_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sections"
)

func TestSimplifyRefusesWhatIsCutOffOrBoundless(t *testing.T) {
	for name, encoded := range map[string]string{
		"a cut char":        "\x73\x00",
		"a cut list":        "\xc0\x02\x02\x41",
		"a bare descriptor": "\x00\x53\x74",
		"endless nulls":     "\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40",
		"deep nesting":      strings.Repeat("\x00\x40", 100_000) + "\x40",
	} {
		if _, valid := sections.Simplify([]byte(encoded)); valid {
			t.Errorf("%s was taken", name)
		}
	}
}

func TestCutBodyFindsEachKindOfBody(t *testing.T) {
	const head = "\x00Sp\x45\x00St\xc1\x04\x02\xa1\x00\x41"
	for _, want := range []string{"", "\x00Su\xa0\x01x", "\x00Sv\x45", "\x00Sw\x40\x00Sx\xc1\x01\x00"} {
		if gotHead, got := sections.CutBody([]byte(head + want)); string(gotHead) != head || string(got) != want {
			t.Errorf("%q was cut into %q and %q", want, gotHead, got)
		}
	}
}
