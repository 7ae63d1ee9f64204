package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/topicbridge/topicbridge/internal/textline"
)

// parse finds the objects in the files.
func parse(files []File) (*inventory, error) {
	size := 0
	for _, file := range files {
		size += len(file.Text)
		if size > MaxSize {
			return nil, fmt.Errorf("%s: %w", file.Name, errTooLarge)
		}
	}
	objects := &inventory{byName: map[objectKey]*object{}, ambiguous: map[objectKey]bool{}}
	var total expansion
	for _, file := range files {
		file.Text = fromJSON(file.Text)
		err := eachDocument(file, &total, func(root *yaml.Node) error { return objects.add(file, root) })
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func eachDocument(file File, total *expansion, visit func(root *yaml.Node) error) error {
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
			if err := total.add(root, 0); err != nil {
				return position{file.Name, root.Line}.errorf("%w", err)
			}
			if err := visit(root); err != nil {
				return err
			}
		}
	}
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
	action := bytes.Index(file.Text, helmAction)
	if action >= 0 && textline.At(file.Text, action) <= fault.Mark.Line {
		return position{file.Name, textline.At(file.Text, action)}.errorf("%w", errTemplate)
	}
	cause := fault.Message
	switch {
	case strings.Contains(cause, "unknown anchor"), strings.Contains(fault.ContextMsg, "alias"):
		cause = "a value that starts with * needs quotes, unless it is the alias of an earlier anchor"
	case strings.Contains(cause, "cannot start any token"):
		cause = "YAML is indented with spaces, not tabs, and a value that starts with @, % or ` needs quotes"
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
