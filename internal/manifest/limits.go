package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// MaxSize bounds the files of one input, taken together. Parsed YAML can take
// two hundred times the memory of its text.
const MaxSize = 8 << 20

var errTooLarge = fmt.Errorf("more YAML than the limit of %d MiB: give fewer resources, or a definitions export", MaxSize>>20)

const (
	// maxDepth is beyond the schema of any CustomResourceDefinition. It also ends an anchor that holds itself.
	maxDepth = 200
	// maxValues and maxText bound an input with its aliases written out.
	maxValues = 2_000_000
	maxText   = 2 * MaxSize
)

// expansion is the size of an input with its aliases written out.
type expansion struct{ values, text int }

func (e *expansion) add(node *yaml.Node, depth int) error {
	node = resolve(node)
	e.values++
	e.text += len(node.Value)
	if e.values > maxValues || e.text > maxText {
		return fmt.Errorf("with its aliases written out, the input passes the limit of %d values or %d MiB", maxValues, maxText>>20)
	}
	if depth > maxDepth {
		return fmt.Errorf("nested deeper than the limit of %d, or an anchor holds an alias of itself", maxDepth)
	}
	for _, child := range node.Content {
		if err := e.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
