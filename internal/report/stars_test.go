package report

import (
	"strings"
	"testing"
)

func TestFoldedSubscriptionsSayJustWhatTheFullOnesDo(t *testing.T) {
	for full, want := range map[string]string{
		"x/*/*/*/a":                             "x/*/*/*/a",
		"x/*/*/*/*/a/*/*/*/*/*":                 "x/*{4}/a/*{5}",
		"x/a*/*/*/*":                            "x/a*/*/*/*",
		"x/a x/*/a x/*/*/a x/*/*/*/a y":         "x/a x/*{1..3}/a y",
		"x/*/a x/*/*/a":                         "x/*/a x/*/*/a",
		"x/*/a x/*/*/a x/*/*/*/*/a":             "x/*/a x/*/*/a x/*{4}/a", // three are not covered
		"x/*/a x/*/*/a !x/*/*/*/a":              "x/*/a x/*/*/a !x/*/*/*/a",
		"x/* x/*/> x/*/* x/*/*/> x/*/*/*":       "x/*{1..3} x/*/> x/*/*/>",
		"*/a */*/a */*/*/a x/*/b x/*/c x/*/*/d": "*{1..3}/a x/*/b x/*/c x/*/*/d",
	} {
		if got := strings.Join(foldSubscriptions(strings.Fields(full)), " "); got != want {
			t.Errorf("%s folds to %s, want %s", full, got, want)
		}
	}
}
