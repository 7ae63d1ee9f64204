package findings

import "slices"

// Fold adds a finding in place of those that it explains, which it keeps in Covers.
// It must repeat any warning of loss that they give. Errors are never folded.
func (l *List) Fold(summary Finding, explains func(Finding) bool) {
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

// InheritWaiver waives a finding if all the gravest that it covers are waived.
func (f *Finding) InheritWaiver() {
	reason := ""
	for _, covered := range f.Covers {
		if !covered.Severity.AtLeast(f.Severity) {
			continue
		}
		if covered.Waived == "" {
			return
		}
		reason = covered.Waived
	}
	if f.Waived == "" {
		f.Waived = reason
	}
}
