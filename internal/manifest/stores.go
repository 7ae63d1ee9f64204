package manifest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/topicbridge/topicbridge/amqpside"
)

// stored is one value of a ConfigMap or a Secret.
type stored struct {
	store *object
	key   string
	node  *yaml.Node
	data  []byte
	// encoded is set if it should be base64, and undecodable if it is not.
	encoded, undecodable bool
	// notText is why data could not be turned into UTF-8.
	notText error
}

// valuesOf lists the values of a ConfigMap or a Secret by key.
func valuesOf(store *object) ([]stored, error) {
	top := store.fields()
	values := map[string]stored{}
	for _, section := range []string{"data", "binaryData", "stringData"} { // of one key in several, the last counts
		encoded := section == "binaryData" || section == "data" && store.kind == "Secret"
		for key, field := range top.open(section).entries {
			value := stored{store: store, key: key, node: field.value, encoded: encoded}
			value.decode()
			values[key] = value
		}
	}
	if top.fault != nil && store.kind == "Secret" { // a value that is badly indented reads as keys
		return nil, store.locate(&lineError{top.fault.line, errors.New("its data must be a mapping of distinct keys to strings")})
	}
	var sorted []stored
	for _, key := range slices.Sorted(maps.Keys(values)) {
		sorted = append(sorted, values[key])
	}
	return sorted, store.locate(top.fault)
}

// decode leaves what it cannot decode as it is: that is a fault only in definitions.
func (s *stored) decode() {
	s.data = []byte(s.node.Value)
	if s.encoded {
		data, err := base64.StdEncoding.DecodeString(s.node.Value)
		if err != nil {
			s.undecodable = true
			return
		}
		s.data = data
	}
	text, err := amqpside.ReadText(bytes.NewReader(s.data))
	if err != nil {
		s.notText = err
		return
	}
	s.data = text
}

// secretValue looks in a Secret that an object refers to. It is "" if the input does not tell.
func (in *inventory) secretValue(from *object, secret, key string) string {
	store := in.find(from, "Secret", secret)
	if store == nil {
		return ""
	}
	values, _ := valuesOf(store) // the search for definitions reports a fault
	for _, value := range values {
		if value.key == key && !value.undecodable && !isSealed(value.data) && !placeholder.Match(value.data) {
			return string(value.data)
		}
	}
	return ""
}

// isSealed recognises a value that SOPS has encrypted.
func isSealed(data []byte) bool { return bytes.HasPrefix(data, []byte("ENC[")) }
