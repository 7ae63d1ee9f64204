package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// fromJSON rewrites JSON values as a YAML list of them, on the same lines, and leaves any other
// text as it is. JSON is YAML but for two things that kubectl takes: several values in a row,
// and some of what a string may hold, such as an emoji written as two escapes.
func fromJSON(text []byte) []byte {
	list, start := []byte("["), int64(0)
	decoder := json.NewDecoder(bytes.NewReader(text))
	for len(bytes.TrimSpace(text[start:])) > 0 {
		if decoder.Decode(new(json.RawMessage)) != nil {
			return text
		}
		end := decoder.InputOffset()
		list = append(list, text[start:end]...)
		list = append(list, ',')
		start = end
	}
	return jsonString.ReplaceAllFunc(append(list, ']'), func(quoted []byte) []byte {
		var value string
		_ = json.Unmarshal(quoted, &value)            // it has been decoded once
		return strconv.AppendQuoteToASCII(nil, value) // YAML has all of Go's escapes
	})
}
