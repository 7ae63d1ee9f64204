package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Any application may keep JSON in a ConfigMap, and call a list in it "queues".
var (
	definitionsKey = regexp.MustCompile(`(?i)(definitions?|defs)\.json$`)
	hasSection     = regexp.MustCompile(`(?s)^\s*\{.*"(queues|exchanges|bindings|vhosts|policies|permissions|parameters)"\s*:\s*\[`)
	hasRouting     = regexp.MustCompile(`"(queues|exchanges|bindings)"\s*:\s*\[\s*\{`)
	hasBrokerField = regexp.MustCompile(`"(vhost|rabbit_version|rabbitmq_version)"\s*:|"vhosts"\s*:\s*\[`)
)

// importDefinitions imports the definitions that ConfigMaps and Secrets hold.
func (r *reader) importDefinitions(exports []stored, defaultVhost string) error {
	if err := checkOneExport(exports); err != nil {
		return err
	}
	for _, export := range exports {
		if err := export.importInto(&r.importer, defaultVhost); err != nil {
			return err
		}
		if len(r.objects.resources) > 0 || !bytes.Equal(export.data, exports[0].data) {
			r.doubt(export.store, "", "does not say which broker loads its %q, which is planned together with the rest of the input", export.key)
		}
	}
	return nil
}

// findDefinitions takes a value that is only shaped like definitions if the input has nothing surer.
func (r *reader) findDefinitions() ([]stored, error) {
	var sure, possible []stored
	for _, store := range r.objects.stores {
		values, err := valuesOf(store)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			named := definitionsKey.MatchString(value.key)
			switch {
			case hasSection.Match(value.data) && (named || hasBrokerField.Match(value.data)):
				sure = append(sure, value)
			case named && !json.Valid(value.data):
				sure = append(sure, value) // to be refused
			case hasSection.Match(value.data) && hasRouting.Match(value.data):
				possible = append(possible, value)
			}
		}
	}
	if len(sure) == 0 && len(r.objects.resources) == 0 {
		return possible, nil
	}
	for _, value := range possible {
		r.doubt(value.store, "", "is left out: its %q lists queues, exchanges or bindings, but names no vhost. If these are definitions, call them definitions.json", value.key)
	}
	return sure, nil
}

// checkOneExport refuses routing in two objects, which are mostly two brokers or two releases of one.
func checkOneExport(exports []stored) error {
	routing := slices.DeleteFunc(slices.Clone(exports), func(s stored) bool { return !hasRouting.Match(s.data) })
	for _, export := range routing {
		first := routing[0]
		if export.store != first.store && !bytes.Equal(export.data, first.data) {
			return export.store.at.errorf("%s has other definitions than %s at %s: give only the one that the broker loads", export.store, first.store, first.store.at)
		}
	}
	return nil
}

func (s stored) importInto(importer *amqpside.Importer, defaultVhost string) error {
	switch {
	case isSealed(s.data):
		return s.errorAt(0, errors.New("it is encrypted: decrypt the file first"))
	case s.undecodable:
		return s.errorAt(0, errors.New("it is not base64"))
	case !s.store.rendered && isTemplate(s.data):
		return s.errorAt(0, errTemplate)
	}
	err := s.notText
	if err == nil {
		err = importer.Import(s.data, defaultVhost)
	}
	if err == nil {
		return nil
	}
	line := 0
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		line, err = syntax.Line, syntax.Err
	}
	if s.store.kind == "Secret" {
		err = errors.New("not valid definitions. The cause could show a secret: to see it, give the decoded value to -d")
	}
	return s.errorAt(line, err)
}

// isTemplate passes over a placeholder among the users, whose passwords are often filled in at the last moment.
func isTemplate(export []byte) bool {
	var routing struct{ Vhosts, Queues, Exchanges, Bindings, Policies json.RawMessage }
	if json.Unmarshal(export, &routing) != nil {
		return bytes.Contains(export, helmAction) && placeholder.Match(export)
	}
	return placeholder.Match(slices.Concat(routing.Vhosts, routing.Queues, routing.Exchanges, routing.Bindings, routing.Policies))
}

// errorAt places a fault at a line of the value, or at the value if line is 0.
func (s stored) errorAt(line int, err error) error {
	at, where := s.node.Line, fmt.Sprintf("%q", s.key)
	switch {
	case s.node.Style == yaml.LiteralStyle && !s.encoded:
		at += line
	case line > 0:
		where = fmt.Sprintf("line %d of %q", line, s.key)
	}
	return s.store.locate(&lineError{at, fmt.Errorf("%s: %w", where, err)})
}
