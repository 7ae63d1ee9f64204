package findings

import "slices"

// Fold adds a finding in place of those that it explains, which it keeps in Covers.
// It must repeat any warning of loss that they give. Errors are never folded.
func (l *List) Fold(summary Finding, explains func(Finding) bool) {
	summary.ownSeverity = summary.Severity
	l.Found = slices.DeleteFunc(l.Found, func(f Finding) bool {
		if f.Severity == Error || !explains(f) {
			return false
		}
		if f.Severity.AtLeast(summary.Severity) {
			summary.Severity = f.Severity
		}
		summary.Covers = append(summary.Covers, f)
		return true
	})
	l.Found = append(l.Found, summary)
}

// Unfolded points to each of the findings, after those that it covers.
func Unfolded(found []Finding) (all []*Finding) {
	for i := range found {
		all = append(all, Unfolded(found[i].Covers)...)
		all = append(all, &found[i])
	}
	return all
}

// HeedWaivers takes the waivers of the findings that this one covers into account. A waived one
// no longer makes it graver. Only one of its own code can waive it, since it says more than the others.
func (f *Finding) HeedWaivers() {
	if len(f.Covers) == 0 {
		return
	}
	f.Severity = f.ownSeverity
	reason, isOpen := "", false
	for _, covered := range f.Covers {
		switch {
		case covered.Waived == "" && covered.Severity.AtLeast(f.Severity):
			f.Severity, isOpen = covered.Severity, true
		case covered.Code == f.Code:
			reason = covered.Waived
		}
	}
	if f.Waived == "" && !isOpen {
		f.Waived = reason
	}
}
