package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Error is the report of a file's faults, on several lines.
type Error struct{ report string }

func (e *Error) Error() string { return e.report }

func render(path string, text []byte, problems hcl.Diagnostics) error {
	// An expression that fails is reported again as an unknown value.
	causes := slices.DeleteFunc(slices.Clone(problems), func(d *hcl.Diagnostic) bool {
		return strings.HasSuffix(d.Detail, "value must be known")
	})
	if len(causes) > 0 {
		problems = causes
	}
	slices.SortStableFunc(problems, func(a, b *hcl.Diagnostic) int { return offset(a) - offset(b) })

	var report strings.Builder
	masked := maskSecrets(text)
	files := map[string]*hcl.File{path: {Bytes: masked}}
	for _, d := range problems {
		d.Expression, d.EvalContext = nil, nil // or HCL prints the values it used
		if d.Subject != nil {                  // HCL quotes a word that it takes for a function or a keyword
			word, shown := d.Subject.SliceBytes(text), d.Subject.SliceBytes(masked)
			d.Detail = strings.ReplaceAll(d.Detail, `"`+string(word)+`"`, `"`+string(shown)+`"`)
		}
	}
	if err := hcl.NewDiagnosticTextWriter(&report, files, 0, false).WriteDiagnostics(problems); err != nil {
		return errors.Join(err, problems)
	}
	return &Error{strings.TrimSpace(report.String())}
}

func offset(d *hcl.Diagnostic) int {
	if d.Subject == nil {
		return 0
	}
	return d.Subject.Start.Byte
}
