package estate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// errForm is the one answer to every form that is not read.
var errForm = errors.New(`not a form of topology that can be read. These are:
  a definitions export in JSON  rabbitmqctl export_definitions definitions.json
  the topology operator's YAML  a file or folder of manifests, or what kubectl get -o yaml prints
  a ConfigMap or Secret         kubectl get configmap NAME -o yaml, if it holds an export
Render a template first, as with helm template or kubectl kustomize. Or read the broker itself, with --url URL`)

// These only choose the reader or the error for a text that is no valid export.
var (
	manifestField = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?([\w.-]+\\?/)?v\d+(\w+\d)?\b|rabbitmqClusterReference["']?\s*:`)
	exportField   = regexp.MustCompile(`\b(queues|exchanges|bindings|vhosts|policies|rabbit(mq)?_version)["'”]\s*:|^\W*\{\s*(queues|exchanges|bindings|vhosts)\s*:`)
	templateMark  = regexp.MustCompile(`\$\{|\{\{|\{%|<%`)
)

// explain keeps the fault of an export, and answers any other text with the forms that are read.
func explain(text []byte, fault error) error {
	syntax, hasLine := errors.AsType[*amqpside.SyntaxError](fault)
	_, isMalformed := errors.AsType[*json.SyntaxError](fault)
	start := bytes.TrimSpace(text)
	switch {
	case len(start) == 0:
		return fault
	case !exportField.Match(text):
		return errForm
	case !hasLine || !isMalformed:
		return fault
	case templateMark.Match(lineAt(text, syntax.Line)):
		return &amqpside.SyntaxError{Line: syntax.Line, Err: fmt.Errorf("a template is %w", errForm)}
	case start[0] != '{':
		return &amqpside.SyntaxError{Line: syntax.Line, Err: fmt.Errorf("%w\nAs it is, it is %w", syntax.Err, errForm)}
	default:
		return fault
	}
}

func lineAt(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return line
		}
	}
	return nil
}
