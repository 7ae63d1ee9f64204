package amqpside

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

var usualRecord = Table{
	"routed": true, "owed": []any{"billing", "größe"}, "priority": uint8(0), "exchange": "", "none": []any{},
	"headers": Table{"at": time.Unix(5, 0), "raw": []byte{0xff}, "void": nil, "n": 1.5},
}

func TestAUsualValueIsScanned(t *testing.T) {
	if _, ok := scanTagged(MarshalValue(usualRecord)); !ok {
		t.Error("the scanner gave up")
	}
}

func FuzzTheScannerAgreesWithEncodingJSON(f *testing.F) {
	for _, value := range []any{usualRecord, `a"b\`, "\x00", "\ufffd", Decimal{Scale: 2, Value: 1}, Table{"\xff": 1, "": 2}} {
		f.Add(MarshalValue(value))
	}
	f.Add("{\"amqp_type\":\"string\",\"value\":\"\xff\"}")
	f.Add(`{"amqp_type":"array","items":[]}`)
	f.Add(`{"amqp_type":"void"}x`)
	f.Add(strings.Repeat(`{"amqp_type":"array","items":[`, 20) + `{"amqp_type":"void"}` + strings.Repeat("]}", 20))
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := scanTagged(text)
		if !ok {
			return
		}
		var want tagged
		if err := json.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("scanned %+v, but encoding/json gives %+v, %v", got, want, err)
		}
	})
}
