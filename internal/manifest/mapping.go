package manifest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v4"
)

// mapping reads the fields of a YAML mapping. After a fault it gives zero values, and
// keeps the first fault for the whole object.
type mapping struct {
	path    string // such as "spec."
	node    *yaml.Node
	entries map[string]entry
	asked   map[string]bool
	nested  []*mapping
	*reading
}

// reading is what the mappings of one object share.
type reading struct {
	fault *lineError
	// rendered is set for an object from a cluster, where what looks like a placeholder is a real name.
	rendered bool
}

func newMapping(node *yaml.Node, path string, shared *reading) *mapping {
	m := &mapping{path: path, node: node, asked: map[string]bool{}, reading: shared}
	if node.Kind == yaml.MappingNode {
		entries, fault := entriesOf(node)
		m.entries = entries
		m.note(fault)
	}
	return m
}

func (r *reading) note(fault *lineError) {
	if r.fault == nil {
		r.fault = fault
	}
}

// fail notes a fault of a field.
func (m *mapping) fail(name, format string, args ...any) {
	at := m.node
	if field, ok := m.entries[name]; ok {
		at = field.key
	}
	m.note(faultAt(at, "%s%s %s", m.path, name, fmt.Sprintf(format, args...)))
}

// value returns nil for a field that is absent or null, which Kubernetes takes alike.
func (m *mapping) value(name string) *yaml.Node {
	m.asked[name] = true
	node := m.entries[name].value
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

// isBlank reports whether a field is written with nothing after its colon.
func (m *mapping) isBlank(name string) bool {
	node := m.entries[name].value
	return node != nil && node.ShortTag() == "!!null" && node.Value == ""
}

// ofKind is value for a field that must be a scalar, a list or a mapping.
func (m *mapping) ofKind(name string, kind yaml.Kind, what string) *yaml.Node {
	node := m.value(name)
	if node == nil || node.Kind == kind {
		return node
	}
	if node.Kind == yaml.MappingNode {
		_, fault := entriesOf(node) // a placeholder reads as a mapping
		m.note(fault)
	}
	m.fail(name, "must be %s", what)
	return nil
}

// ignore accepts fields that do not bear on the topology.
func (m *mapping) ignore(names ...string) {
	for _, name := range names {
		m.asked[name] = true
	}
}

func (m *mapping) names() []string { return slices.Sorted(maps.Keys(m.entries)) }

// peek gives a scalar as it is written, and finds no fault.
func (m *mapping) peek(name string) string {
	if node := m.value(name); node != nil {
		return node.Value
	}
	return ""
}

func (m *mapping) text(name string) string {
	if node := m.ofKind(name, yaml.ScalarNode, "a string"); node != nil {
		return m.textOf(name, node)
	}
	return ""
}

func (m *mapping) textOf(name string, node *yaml.Node) string {
	if tag := node.ShortTag(); tag != "!!str" && tag != "!!timestamp" {
		m.fail(name, "must be a string: put it in quotes")
	}
	m.checkRendered(node)
	return node.Value
}

func (r *reading) checkRendered(node *yaml.Node) {
	if !r.rendered && placeholder.MatchString(node.Value) {
		r.note(&lineError{node.Line, errTemplate})
	}
}

func (m *mapping) required(name string) string {
	text := m.text(name)
	if text == "" {
		m.fail(name, "is missing")
	}
	return text
}

// oneOf gives "" for a field that is absent.
func (m *mapping) oneOf(name string, choices ...string) string {
	text := m.text(name)
	if text != "" && !slices.Contains(choices, text) {
		m.fail(name, "is %q, not one of %q", text, choices)
	}
	return text
}

func (m *mapping) flag(name string) (value bool) {
	const what = "true or false, without quotes"
	if node := m.ofKind(name, yaml.ScalarNode, what); node != nil {
		m.checkRendered(node)
		if node.ShortTag() != "!!bool" && !isOldBoolean(node) || node.Decode(&value) != nil {
			m.fail(name, "must be %s", what)
		}
	}
	return value
}

func (m *mapping) number(name string, fallback int) int {
	const what = "a whole number, without quotes"
	node := m.ofKind(name, yaml.ScalarNode, what)
	if node == nil {
		return fallback
	}
	m.checkRendered(node)
	var value float64
	if node.Decode(&value) != nil || value != float64(int(value)) {
		m.fail(name, "must be %s", what)
	}
	return int(value)
}

func (m *mapping) list(name string) (items []*yaml.Node) {
	if node := m.ofKind(name, yaml.SequenceNode, "a list"); node != nil {
		for _, item := range node.Content {
			items = append(items, resolve(item))
		}
	}
	return items
}

func (m *mapping) texts(name string) (texts []string) {
	for _, item := range m.list(name) {
		texts = append(texts, m.textOf(name, item))
	}
	return texts
}

// open gives a nested mapping whose other fields do not matter. It is empty if the field is absent.
func (m *mapping) open(name string) *mapping {
	node := m.ofKind(name, yaml.MappingNode, "a mapping")
	if node == nil {
		node = &yaml.Node{Line: m.node.Line}
	}
	return newMapping(node, m.path+name+".", m.reading)
}

// closed is open for a mapping of which every field must be known.
func (m *mapping) closed(name string) *mapping {
	nested := m.open(name)
	m.nested = append(m.nested, nested)
	return nested
}

// unknownField finds a field that nothing asked for.
func (m *mapping) unknownField() *lineError {
	for _, name := range m.names() {
		if m.asked[name] {
			continue
		}
		advice := "check its spelling and its indentation"
		for _, known := range slices.Sorted(maps.Keys(m.asked)) {
			if levenshtein.Distance(name, known, nil) <= 2 {
				advice = fmt.Sprintf("did you mean %q?", known)
			}
		}
		return faultAt(m.entries[name].key, "unknown field %q: %s", m.path+name, advice)
	}
	for _, nested := range m.nested {
		if fault := nested.unknownField(); fault != nil {
			return fault
		}
	}
	return nil
}
