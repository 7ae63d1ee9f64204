package sempserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// attribute ties a SEMP name to a field of the settings C.
type attribute[C any] struct {
	name string
	get  func(*C) any // nil: write-only
	set  func(*C, json.RawMessage) error
}

// decode reads a JSON value of type T. Unlike json.Unmarshal, it refuses null.
func decode[T any](raw json.RawMessage) (value T, ok bool) {
	var present *T
	if json.Unmarshal(raw, &present) != nil || present == nil {
		return value, false
	}
	return *present, true
}

// checked is an attribute that takes the values which valid passes and want describes.
func checked[C, T any](name string, field func(*C) *T, want string, valid func(T) bool) attribute[C] {
	return attribute[C]{
		name: name,
		get:  func(config *C) any { return *field(config) },
		set: func(config *C, raw json.RawMessage) error {
			value, ok := decode[T](raw)
			if !ok || !valid(value) {
				return errors.New("want " + want)
			}
			*field(config) = value
			return nil
		},
	}
}

func boolean[C any](name string, field func(*C) *bool) attribute[C] {
	return checked(name, field, "true or false", func(bool) bool { return true })
}

func integer[C any](name string, field func(*C) *int64, lowest, highest int64) attribute[C] {
	want := fmt.Sprintf("an integer from %d to %d", lowest, highest)
	return checked(name, field, want, func(n int64) bool { return lowest <= n && n <= highest })
}

func choice[C any, T ~string](name string, field func(*C) *T, options ...T) attribute[C] {
	want := fmt.Sprintf("one of %q", options)
	return checked(name, field, want, func(s T) bool { return slices.Contains(options, s) })
}

func text[C any](name string, field func(*C) *string, maxLength int, banned string) attribute[C] {
	want := fmt.Sprintf("a string of at most %d characters", maxLength)
	if banned != "" {
		want += ", none of them among " + banned
	}
	return checked(name, field, want, func(s string) bool {
		return utf8.RuneCountInString(s) <= maxLength && !strings.ContainsAny(s, banned)
	})
}

// secret can be set and not read.
func secret[C any](name string, field func(*C) *string, maxLength int) attribute[C] {
	a := text(name, field, maxLength, "")
	a.get = nil
	return a
}
