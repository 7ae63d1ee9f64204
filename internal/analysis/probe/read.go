package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Read reads one JSON object a line. Faults come as an *amqpside.SyntaxError.
func Read(r io.Reader) ([]Probe, error) {
	text, err := amqpside.ReadText(r)
	if err != nil {
		return nil, err
	}
	var probes []Probe
	number := 0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		p, err := parseLine(line)
		if err != nil {
			return nil, &amqpside.SyntaxError{Line: number, Err: err}
		}
		probes = append(probes, p)
	}
	return probes, nil
}

const shape = `each line must be like {"exchange":"logs","routing_key":"a.b","headers":{}}`

var lineFields = []string{"exchange", "routing_key", "headers", "vhost", "properties"}

func parseLine(line []byte) (p Probe, err error) {
	fields, err := fieldsOf(line)
	if err != nil || fields["exchange"] == nil {
		return p, errors.New(shape)
	}
	if err := checkSpelling(fields, lineFields...); err != nil {
		return p, err
	}
	err = json.Unmarshal(line, &p)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return p, fmt.Errorf("%q must be a string", mismatch.Field)
	}
	if err != nil {
		return p, err
	}
	nested, err := headersOf(fields["properties"])
	if err != nil || len(nested) == 0 {
		return p, err
	}
	if len(p.Headers) > 0 {
		return p, errors.New(`there are headers both in "headers" and in "properties": keep one`)
	}
	p.Headers = nested
	return p, nil
}

// fieldsOf splits an object, and names the known fields in lower case, since encoding/json reads them in any.
func fieldsOf(object []byte) (map[string]json.RawMessage, error) {
	var written map[string]json.RawMessage
	err := json.Unmarshal(object, &written)
	fields := map[string]json.RawMessage{}
	for name, value := range written {
		if lower := strings.ToLower(name); slices.Contains(lineFields, lower) {
			name = lower
		}
		fields[name] = value
	}
	return fields, err
}

// headersOf reads the headers of a message as RabbitMQ's HTTP API and its trace log write it.
func headersOf(properties json.RawMessage) (headers amqpside.Table, err error) {
	if properties == nil || string(properties) == "[]" { // the API's form of none
		return nil, nil
	}
	fields, err := fieldsOf(properties)
	if err != nil {
		return nil, errors.New(`"properties" must be a JSON object`)
	}
	if err := checkSpelling(fields, "headers"); err != nil {
		return nil, fmt.Errorf(`in "properties": %w`, err)
	}
	if fields["headers"] != nil {
		err = json.Unmarshal(fields["headers"], &headers)
	}
	return headers, err
}

// checkSpelling refuses a field that may be meant as a known one, which would be read as
// empty and give a wrong answer. Other fields, such as a payload, do not bear on routing.
func checkSpelling(fields map[string]json.RawMessage, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		standsFor := func(field string) bool { return fields[field] == nil && resembles(strings.ToLower(name), field) }
		if !slices.Contains(known, name) && slices.ContainsFunc(known, standsFor) {
			return fmt.Errorf("unknown field %q: %s", name, shape)
		}
	}
	return nil
}

func resembles(name, field string) bool {
	stems := map[string][]string{
		"routing_key": {"key", "routing"},
		"headers":     {"head", "hdr"},
		"vhost":       {"vhost", "virtual"},
		"properties":  {"prop"},
	}
	hasStem := slices.ContainsFunc(stems[field], func(stem string) bool { return strings.Contains(name, stem) })
	// Too many words are that near to "vhost", and one that is needed is asked for anyway.
	const swappedLetters = 2
	return hasStem || field != "vhost" && levenshtein.Distance(name, field, nil) <= swappedLetters
}
