package estate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Open reads an input file, or stdin for "-", and returns its name for errors.
func Open(path string, stdin io.Reader) (input io.Reader, name string, err error) {
	raw, err := readAll(path, stdin)
	return bytes.NewReader(raw), inputName(path), err
}

// readAll reads a file, or stdin for "-", up to the limit of its size.
func readAll(path string, stdin io.Reader) ([]byte, error) {
	input := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil && likeURL.MatchString(path) {
			return nil, errURL
		}
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	raw, err := io.ReadAll(io.LimitReader(input, maxFileSize+1))
	if len(raw) > maxFileSize {
		return nil, InFile(inputName(path), errTooLarge)
	}
	return raw, err
}

// likeURL matches a scheme or a login. A config's paths are cleaned, which leaves a URL one slash.
var likeURL = regexp.MustCompile(`(?is)(https?|amqps?):/|:.*@`)

// errURL leaves the URL out, since it may hold a password.
var errURL = errors.New(`a URL was given in place of a file: a broker is read with --url URL, or with "management" in a config`)

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// InFile puts a file's name, and the line if it is known, before an error.
func InFile(name string, err error) error {
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, syntax.Line, syntax.Err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
