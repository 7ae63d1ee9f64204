package amqpside

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// TaggedPrefix starts every text that MarshalValue returns.
const TaggedPrefix = `{"amqp_type":`

const (
	// shallow is a depth that json.Unmarshal can read. It stops at 10,000 levels,
	// and each of ours takes two.
	shallow = 4000
	// maxTaggedDepth bounds the stack. It is beyond any header that the bridge decodes.
	maxTaggedDepth = 60_000
)

// tagged is a field value in JSON. Scalars are held as text so that no reader
// rounds a 64-bit integer or trips over NaN.
type tagged struct {
	Name       string   `json:"name,omitempty"` // of a table entry
	NameBase64 string   `json:"name_base64,omitempty"`
	Type       string   `json:"amqp_type"`
	Value      string   `json:"value,omitempty"`
	Scale      uint8    `json:"scale,omitempty"`
	Items      []tagged `json:"items,omitempty"`
}

// MarshalValue writes a Table value as JSON that keeps its exact type. Equal
// values give equal text.
func MarshalValue(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tag(value)) // strings into a Builder cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

// UnmarshalValue reverses MarshalValue.
func UnmarshalValue(text string) (any, error) {
	if t, ok := scanTagged(text); ok {
		return t.untag()
	}
	var t tagged
	var err error
	if strings.Count(text, "[") < shallow {
		err = json.Unmarshal([]byte(text), &t)
	} else {
		err = t.parseDeep(text)
	}
	if err != nil {
		return nil, fmt.Errorf("tagged value: %w", err)
	}
	return t.untag()
}

// parseDeep is a slower json.Unmarshal that goes by tokens, and so to any depth.
func (t *tagged) parseDeep(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := t.parse(decoder, 0); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text after the value")
	}
	return nil
}

func (t *tagged) parse(decoder *json.Decoder, depth int) error {
	if depth > maxTaggedDepth {
		return fmt.Errorf("nested more than %d deep", maxTaggedDepth)
	}
	if err := expect(decoder, '{'); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			err = t.parseItems(decoder, depth)
		} else {
			err = decoder.Decode(t.field(key))
		}
		if err != nil {
			return err
		}
	}
	return expect(decoder, '}')
}

func (t *tagged) parseItems(decoder *json.Decoder, depth int) error {
	if err := expect(decoder, '['); err != nil {
		return err
	}
	for decoder.More() {
		var item tagged
		if err := item.parse(decoder, depth+1); err != nil {
			return err
		}
		t.Items = append(t.Items, item)
	}
	return expect(decoder, ']')
}

// field returns where the value of a key goes.
func (t *tagged) field(key json.Token) any {
	switch key {
	case "name":
		return &t.Name
	case "name_base64":
		return &t.NameBase64
	case "amqp_type":
		return &t.Type
	case "value":
		return &t.Value
	case "scale":
		return &t.Scale
	default:
		return new(json.RawMessage)
	}
}

func expect(decoder *json.Decoder, delimiter json.Delim) error {
	token, err := decoder.Token()
	if err == nil && token != delimiter {
		return fmt.Errorf("%q is missing", delimiter)
	}
	return err
}

func tag(value any) tagged {
	switch v := value.(type) {
	case nil:
		return tagged{Type: "void"}
	case string:
		if !utf8.ValidString(v) {
			return tagged{Type: "string_base64", Value: base64.StdEncoding.EncodeToString([]byte(v))}
		}
		return tagged{Type: "string", Value: v}
	case []byte:
		return tagged{Type: "bytes", Value: base64.StdEncoding.EncodeToString(v)}
	case time.Time:
		return tagged{Type: "timestamp", Value: strconv.FormatInt(v.Unix(), 10)}
	case Decimal:
		return tagged{Type: "decimal", Value: strconv.Itoa(int(v.Value)), Scale: v.Scale}
	case []any:
		t := tagged{Type: "array"}
		for _, item := range v {
			t.Items = append(t.Items, tag(item))
		}
		return t
	case Table:
		t := tagged{Type: "table"}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			entry := tag(v[name])
			if utf8.ValidString(name) {
				entry.Name = name
			} else {
				entry.NameBase64 = base64.StdEncoding.EncodeToString([]byte(name))
			}
			t.Items = append(t.Items, entry)
		}
		return t
	default: // booleans and numbers go by their Go names
		return tagged{Type: fmt.Sprintf("%T", v), Value: fmt.Sprint(v)}
	}
}

func (t tagged) untag() (any, error) {
	switch t.Type {
	case "void":
		return nil, nil
	case "bool":
		return strconv.ParseBool(t.Value)
	case "int8":
		return parseInteger[int8](t.Value)
	case "uint8":
		return parseInteger[uint8](t.Value)
	case "int16":
		return parseInteger[int16](t.Value)
	case "uint16":
		return parseInteger[uint16](t.Value)
	case "int32":
		return parseInteger[int32](t.Value)
	case "uint32":
		return parseInteger[uint32](t.Value)
	case "int64":
		return parseInteger[int64](t.Value)
	case "float32":
		f, err := strconv.ParseFloat(t.Value, 32)
		return float32(f), err
	case "float64":
		return strconv.ParseFloat(t.Value, 64)
	case "decimal":
		n, err := parseInteger[int32](t.Value)
		return Decimal{Scale: t.Scale, Value: n}, err
	case "timestamp":
		n, err := parseInteger[int64](t.Value)
		return time.Unix(n, 0), err
	case "string":
		return t.Value, nil
	case "string_base64":
		raw, err := base64.StdEncoding.DecodeString(t.Value)
		return string(raw), err
	case "bytes":
		return base64.StdEncoding.DecodeString(t.Value)
	case "array":
		return t.untagArray()
	case "table":
		return t.untagTable()
	default:
		return nil, fmt.Errorf("tagged value: unknown amqp_type %q", t.Type)
	}
}

func (t tagged) untagArray() ([]any, error) {
	items := make([]any, len(t.Items))
	for i, item := range t.Items {
		var err error
		if items[i], err = item.untag(); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (t tagged) untagTable() (Table, error) {
	table := make(Table, len(t.Items))
	for _, entry := range t.Items {
		rawName, err := base64.StdEncoding.DecodeString(entry.NameBase64)
		if err != nil {
			return nil, err
		}
		value, err := entry.untag()
		if err != nil {
			return nil, err
		}
		table[entry.Name+string(rawName)] = value
	}
	return table, nil
}

func parseInteger[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil && int64(T(n)) != n {
		err = fmt.Errorf("tagged value: %d does not fit %T", n, T(0))
	}
	return T(n), err
}
