package manifest

import (
	"bytes"
	"errors"
	"regexp"
)

var (
	helmAction = regexp.MustCompile(`\{\{`)
	// placeholder is what Helm, Jinja, envsubst, Flux or kustomize would have replaced.
	placeholder = regexp.MustCompile(`\{\{.*\}\}|\$\{[A-Za-z_][^}]*\}|\$\([A-Z_][A-Z0-9_]*\)`)
)

var errTemplate = errors.New("this is a template: render it first, as with `helm template CHART | topicbridge plan -d -`")

// lineOf finds the line of the first match.
func lineOf(text []byte, pattern *regexp.Regexp) (line int, found bool) {
	match := pattern.FindIndex(text)
	if match == nil {
		return 0, false
	}
	return 1 + bytes.Count(text[:match[0]], []byte("\n")), true
}
