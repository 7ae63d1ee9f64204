package estate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Open opens an input file, or stdin for "-", and returns its name for errors.
func Open(path string, stdin io.Reader) (input io.ReadCloser, name string, err error) {
	raw, err := readAll(path, stdin)
	return io.NopCloser(bytes.NewReader(raw)), inputName(path), err
}

// readAll reads a file, or stdin for "-", up to the limit of its size.
func readAll(path string, stdin io.Reader) ([]byte, error) {
	input := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, withoutLogin(err)
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
			return nil, InFile(path, errTooLarge)
		}
		input = file
	}
	raw, err := io.ReadAll(io.LimitReader(input, maxFileSize+1))
	if len(raw) > maxFileSize {
		return nil, InFile(inputName(path), errTooLarge)
	}
	return raw, err
}

var (
	// A config's paths are cleaned, which leaves a URL one slash.
	urlScheme = regexp.MustCompile(`(?i)(https?|amqps?):/`)
	login     = regexp.MustCompile(`(?s):(/*).*@`)
)

// withoutLogin keeps the password of a URL that was given as a path out of the error.
func withoutLogin(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	if urlScheme.MatchString(failed.Path) {
		return errors.New(`a URL was given in place of a file: a broker is read with --url URL, or with "management" in a config`)
	}
	return &fs.PathError{Op: failed.Op, Path: login.ReplaceAllString(failed.Path, ":$1****@"), Err: failed.Err}
}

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
