package amqpside

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

func nested(depth int, innermost any) any {
	value := innermost
	for level := range depth {
		if level%2 == 0 {
			value = []any{value}
		} else {
			value = Table{"k": value}
		}
	}
	return value
}

var everyType = Table{
	"void": nil, "bool": true, "int8": int8(-1), "uint32": uint32(1 << 31), "float": 1.5, "decimal": Decimal{Scale: 2, Value: -7},
	"time": time.Unix(5, 0), "text": `"[{\`, "n\xffme": "v\xfflue", "bytes": []byte{0}, "array": []any{}, "table": Table{},
}

func TestTaggedValuesOfAnyDepthComeBack(t *testing.T) {
	for _, depth := range []int{0, 40, shallow - 10, shallow + 10, 27_000} {
		want := nested(depth, everyType)
		got, err := UnmarshalValue(MarshalValue(want))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d deep: it did not come back whole: %v", depth, err)
		}
	}
}

func TestDamagedDeepValuesAreRefused(t *testing.T) {
	deep := MarshalValue(nested(shallow+10, nil))
	for name, text := range map[string]string{
		"cut short":     deep[:len(deep)-1],
		"trailing text": deep + "{}",
		"unknown type":  strings.Replace(deep, "void", "what", 1),
		"bottomless":    strings.Repeat(`{"amqp_type":"array","items":[`, 2*maxTaggedDepth),
	} {
		if _, err := UnmarshalValue(text); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestBothTaggedParsersAgree(t *testing.T) {
	for _, text := range []string{MarshalValue(everyType), ` { "value": "1", "new": [{}], "amqp_type": "int8" } `} {
		var plain, deep tagged
		if err := json.Unmarshal([]byte(text), &plain); err != nil {
			t.Fatal(err)
		}
		if err := deep.parseDeep(text); err != nil || !reflect.DeepEqual(plain, deep) {
			t.Errorf("%s: got %+v, %v", text, deep, err)
		}
	}
}
