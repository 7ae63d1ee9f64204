package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// position is a line of a file.
type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// lineError is a fault at a line of a file that is not yet named.
type lineError struct {
	line int
	err  error
}

func faultAt(node *yaml.Node, format string, args ...any) *lineError {
	return &lineError{node.Line, fmt.Errorf(format, args...)}
}
