package amqpside

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/textline"
)

// maxNesting is far more than arguments ever use, and bounds recursion.
const maxNesting = 64

// SyntaxError is a fault at a known line of the input.
type SyntaxError struct {
	Line int
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

func errorAt(text []byte, offset int, err error) error {
	return &SyntaxError{Line: textline.At(text, offset), Err: err}
}

func checkJSON(text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the input is empty: " + exportHint)
	}
	if err := checkNesting(text); err != nil {
		return err
	}
	if json.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return errorAt(text, max(int(syntax.Offset)-1, 0), fmt.Errorf("not valid JSON: %w", err))
	}
	return err
}

func checkNesting(text []byte) error {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return errorAt(text, i, fmt.Errorf("nested deeper than the limit of %d", maxNesting))
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}
