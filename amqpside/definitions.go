package amqpside

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const exportHint = "export one with `rabbitmqctl export_definitions FILE`"

// ErrNotDefinitions is returned for JSON that has none of the lists of an export.
var ErrNotDefinitions = errors.New(`not a definitions export, which is a JSON object with "queues", "exchanges", "bindings" or "vhosts": ` + exportHint)

// maxVhosts is more than a broker holds. A vhost takes a hundred times the memory of its text.
const maxVhosts = 100_000

// ReadDefinitions reads a full or single-vhost definitions export. Objects that
// name no vhost belong to the one the export names, else to defaultVhost, else
// to the one its policies name, else to "/". Faults in the text are returned as a *SyntaxError.
func ReadDefinitions(r io.Reader, defaultVhost string) (*Topology, error) {
	text, err := ReadText(r)
	if err != nil {
		return nil, err
	}
	var importer Importer
	if err := importer.Import(text, defaultVhost); err != nil {
		return nil, err
	}
	return importer.Topology(), nil
}

// Importer adds exports to one topology, as a broker does that imports them in turn.
// The zero value is ready to use.
type Importer struct{ builder builder }

// Topology returns what was imported.
func (i *Importer) Topology() *Topology { return i.builder.topology() }

// Import adds an export in UTF-8, by the rules of ReadDefinitions.
func (i *Importer) Import(text []byte, defaultVhost string) error {
	if err := checkJSON(text); err != nil {
		return err
	}
	var top map[string]json.RawMessage
	if json.Unmarshal(text, &top) != nil {
		return errorAt(text, 0, ErrNotDefinitions)
	}
	i.builder.begin(top, defaultVhost)
	readers := i.builder.sectionReaders()

	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	sections := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if sections[name] { // RabbitMQ would import only one of them
			return errorAt(text, int(decoder.InputOffset()), fmt.Errorf("%q is given twice: join the two lists", name))
		}
		if read, ok := readers[name]; ok {
			sections[name] = true
			err = readSection(text, decoder, name, read)
		} else {
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if len(sections) == 0 {
		return errorAt(text, 0, ErrNotDefinitions)
	}
	if len(i.builder.vhosts) > maxVhosts {
		return fmt.Errorf("more vhosts than the limit of %d", maxVhosts)
	}
	return nil
}

// itemReader decodes the next item of a section and adds it to the topology.
type itemReader func(*json.Decoder) error

// readSection reads a list item by item, so that a fault has its item's line.
func readSection(text []byte, decoder *json.Decoder, name string, read itemReader) error {
	open, err := decoder.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('[') {
		return errorAt(text, int(decoder.InputOffset()), fmt.Errorf("%q must be a list", name))
	}
	for decoder.More() {
		rest := text[decoder.InputOffset():]
		if err := read(decoder); err != nil {
			start := len(text) - len(bytes.TrimLeft(rest, ", \t\r\n"))
			return errorAt(text, start, fmt.Errorf("in %q: %w", name, inPlainWords(err)))
		}
	}
	_, err = decoder.Token()
	return err
}

// inPlainWords keeps Go's type names out of the message.
func inPlainWords(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("an item must be an object, not a JSON %s", mismatch.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", strings.ToLower(mismatch.Field), mismatch.Value)
	}
	return err
}

func each[T any](add func(T) error) itemReader {
	return func(decoder *json.Decoder) error {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		return add(item)
	}
}

// begin takes in what an export says of itself.
func (b *builder) begin(top map[string]json.RawMessage, defaultVhost string) {
	text := func(name string) (value string) {
		_ = json.Unmarshal(top[name], &value) // these fields are optional
		return value
	}
	b.version = cmp.Or(text("rabbitmq_version"), text("rabbit_version"), b.version)
	b.defaultVhost = cmp.Or(text("original_vhost_name"), defaultVhost, impliedVhost(top), "/")
	if text("original_vhost_name") != "" {
		var item vhostItem
		_ = json.Unmarshal(top["metadata"], &item.Metadata) // optional too
		b.vhost("").DefaultQueueType = item.defaultQueueType()
	}
}

// impliedVhost finds the name of a single-vhost export from before RabbitMQ 4,
// which keeps it on policies and parameters alone.
func impliedVhost(top map[string]json.RawMessage) string {
	if top["vhosts"] != nil {
		return ""
	}
	implied := ""
	for _, section := range []string{"policies", "parameters"} {
		var items []struct{ Vhost string }
		_ = json.Unmarshal(top[section], &items) // faults are reported when the section is read
		for _, item := range items {
			if implied != "" && item.Vhost != implied {
				return ""
			}
			implied = item.Vhost
		}
	}
	return implied
}
