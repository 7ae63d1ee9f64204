package manifest

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"
)

// entry is one key of a YAML mapping with its value, aliases followed.
type entry struct{ key, value *yaml.Node }

// entriesOf lists a mapping with what it merges in by "<<".
func entriesOf(node *yaml.Node) (map[string]entry, *lineError) {
	entries := map[string]entry{}
	written := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch {
		case key.Kind != yaml.ScalarNode: // as {{ .Values.name }} reads
			return nil, &lineError{key.Line, errTemplate}
		case written[key.Value]:
			return nil, faultAt(key, "%q is given twice: remove one, or put a line of --- between two documents", key.Value)
		case key.ShortTag() == "!!merge":
			if fault := merge(entries, value); fault != nil {
				return nil, fault
			}
		default:
			entries[key.Value] = entry{key, value}
		}
		written[key.Value] = true
	}
	return entries, nil
}

// merge adds the entries of a mapping, or of a list of them of which the first counts most.
func merge(entries map[string]entry, from *yaml.Node) *lineError {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	merged := map[string]entry{}
	for _, source := range slices.Backward(sources) {
		if resolve(source).Kind != yaml.MappingNode {
			return faultAt(source, "<< takes a mapping, or a list of them")
		}
		more, fault := entriesOf(resolve(source))
		if fault != nil {
			return fault
		}
		maps.Copy(merged, more)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if _, both := merged[name]; both {
			return faultAt(entries[name].key, "%q stands before a << that also sets it, and kubectl and kustomize disagree on which counts: put << first", name)
		}
	}
	maps.Copy(entries, merged)
	return nil
}
