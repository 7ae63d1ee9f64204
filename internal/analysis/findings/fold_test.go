package findings

import "testing"

func TestWhatAFoldedFindingsWaiverDoesToItsSummary(t *testing.T) {
	waived := func(code string) Finding { return Finding{Code: code, Severity: Warning, Waived: "known"} }
	for name, c := range map[string]struct {
		own, want Severity
		covers    []Finding
		waived    bool
	}{
		"another code":            {Warning, Warning, []Finding{waived("other")}, false},
		"its own code":            {Warning, Warning, []Finding{waived("summary"), {Code: "other", Severity: Info}}, true},
		"one more is open":        {Warning, Warning, []Finding{waived("summary"), {Code: "other", Severity: Warning}}, false},
		"all that made it graver": {Info, Info, []Finding{waived("other")}, false},
		"some of that":            {Info, Warning, []Finding{waived("other"), {Code: "other", Severity: Warning}}, false},
	} {
		list := List{Found: c.covers}
		list.Fold(Finding{Code: "summary", Severity: c.own}, func(Finding) bool { return true })
		summary := &list.Found[0]
		summary.HeedWaivers()
		if summary.Severity != c.want || (summary.Waived != "") != c.waived {
			t.Errorf("%s: got %+v", name, summary)
		}
	}
}
