package config

import (
	"bytes"
	"errors"
	"regexp"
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
	files := map[string]*hcl.File{path: {Bytes: maskSecrets(text)}}
	for _, d := range problems {
		d.Expression, d.EvalContext = nil, nil // or HCL prints the values it used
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

var (
	assignment  = regexp.MustCompile(`(?i)([\w-]+)"?\s*=|\b(pass\w*|secret|token)\b[ \t":]`)
	credentials = regexp.MustCompile(`(?://[^:/"\s]*:|"[^:/"\s]*:\b)(.*)@|//[^:/"\s]*:(\d*[^\d/"\s][^"\s]*)`)
	envCall     = regexp.MustCompile(`^\s*(\$\{)?(env|file)\("[^"]*"\)\}?\s*$`)
	// public lists the attributes whose values may be shown. Any other, such as a
	// misspelt "password", may hold a secret.
	public = strings.Fields(`urls url management definitions vhosts prefetch username vpn dialect timeout rate
		ca_file cert_file key_file server_name insecure_skip_verify prefix root max_key_words tap mode
		max_subscriptions mirror_ttl selector_by selector subscriptions owner object reason
		return listen poll_interval tap_max_bytes competing_consumers literal users connections queues key topic twin`)
)

// maskSecrets stars out what may be a secret and keeps every byte offset. It
// works on text, because the file may not parse.
func maskSecrets(text []byte) []byte {
	masked := bytes.Clone(text)
	for line := range bytes.Lines(masked) {
		for _, at := range credentials.FindAllSubmatchIndex(line, -1) {
			mask(line[max(at[2], at[4]):max(at[3], at[5])])
		}
		for _, at := range assignment.FindAllSubmatchIndex(line, -1) {
			if at[2] >= 0 && string(line[at[2]:at[3]]) == "selector" {
				break // the comparisons in it are no attributes
			}
			if at[2] < 0 || !slices.Contains(public, string(line[at[2]:at[3]])) {
				mask(line[at[1]:])
				break
			}
		}
	}
	return masked
}

func mask(secret []byte) {
	if envCall.Match(secret) { // it says where the secret is, not what
		return
	}
	for i, c := range secret {
		if c > ' ' {
			secret[i] = '*'
		}
	}
}
