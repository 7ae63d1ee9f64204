package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	// maxDepth is beyond the schema of any CustomResourceDefinition. It also ends an anchor that holds itself.
	maxDepth = 200
	// maxExpanded bounds the input with its aliases written out, in bytes of text and one more for each value.
	maxExpanded = 2 * MaxSize
)

// parse finds the objects in the files that may bear on the topology.
func parse(files []File) (*inventory, error) {
	size := 0
	for _, file := range files {
		size += len(file.Text)
		if size > MaxSize {
			return nil, fmt.Errorf("%s: %w", file.Name, errTooLarge)
		}
	}
	objects := &inventory{byName: map[objectKey]*object{}, ambiguous: map[objectKey]bool{}}
	allowed := allowance(maxExpanded)
	for _, file := range files {
		err := eachDocument(file, &allowed, func(root *yaml.Node) error { return objects.add(file, root) })
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func eachDocument(file File, allowed *allowance, visit func(root *yaml.Node) error) error {
	decoder := yaml.NewDecoder(bytes.NewReader(file.Text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return syntaxError(file, err)
		}
		for _, root := range document.Content {
			if err := allowed.spend(root, 0); err != nil {
				return position{file.Name, root.Line}.errorf("%w", err)
			}
			if err := visit(root); err != nil {
				return err
			}
		}
	}
}

// allowance is how much more the aliases of an input may make of it.
type allowance int

func (a *allowance) spend(node *yaml.Node, depth int) error {
	node = resolve(node)
	*a -= allowance(1 + len(node.Value))
	if *a < 0 {
		return fmt.Errorf("aliases make the input larger than the limit of %d MiB", maxExpanded>>20)
	}
	if depth > maxDepth {
		return fmt.Errorf("nested deeper than the limit of %d, or an anchor holds an alias of itself", maxDepth)
	}
	for _, child := range node.Content {
		if err := a.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// resolve follows an alias.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// syntaxError quotes nothing of the file, which may hold a Secret.
func syntaxError(file File, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: not valid YAML", file.Name)
	}
	if line, found := lineOf(file.Text, helmAction); found && line <= fault.Mark.Line {
		return position{file.Name, line}.errorf("%w", errTemplate)
	}
	cause := fault.Message
	switch {
	case strings.Contains(cause, "unknown anchor"), strings.Contains(fault.ContextMsg, "alias"):
		cause = "a value that starts with * needs quotes, unless it is the alias of an earlier anchor"
	case strings.Contains(cause, "YAML tag"):
		cause = "a value that starts with ! needs quotes"
	case fault.ContextMark.Line > 0 && fault.ContextMark.Line != fault.Mark.Line:
		cause += fmt.Sprintf(", %s from line %d", fault.ContextMsg, fault.ContextMark.Line)
	}
	if fault.Mark.Line == 0 {
		return fmt.Errorf("%s: not valid YAML: %s", file.Name, cause)
	}
	return position{file.Name, fault.Mark.Line}.errorf("not valid YAML: %s", cause)
}
