package manifest

import (
	"errors"
	"regexp"
)

// helmAction opens an action of a template.
var helmAction = []byte("{{")

// placeholder is what Helm, Jinja, envsubst, Flux or kustomize would have replaced.
var placeholder = regexp.MustCompile(`\{\{.*\}\}|\$\{[A-Za-z_][^}]*\}|\$\([A-Z_][A-Z0-9_]*\)`)

var errTemplate = errors.New("this is a template: render it first, as with `helm template CHART | topicbridge plan -d -`")
