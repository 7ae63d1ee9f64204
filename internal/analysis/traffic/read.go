package traffic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/textline"
)

const howToMake = "give the output of topicbridge audit --format json"

// Read reads the JSON of an audit. A fault at a known line comes as an *amqpside.SyntaxError.
func Read(r io.Reader) (*Report, error) {
	text, err := amqpside.ReadText(r)
	if err != nil {
		return nil, err
	}
	if err := checkShape(text); err != nil {
		return nil, err
	}
	report := new(Report)
	if err := json.Unmarshal(text, report); err != nil {
		return nil, locate(text, err)
	}
	for _, v := range report.Vhosts {
		if v.hasNegativeCount() {
			return nil, fmt.Errorf("vhost %q has a negative count, which no audit writes", v.Name)
		}
	}
	return report, nil
}

// hasNegativeCount checks the counts that could cancel out another audit's evidence.
func (v *Vhost) hasNegativeCount() bool {
	negative := v.Messages < 0 || v.Seconds < 0
	negative = negative || slices.ContainsFunc(v.KeyPromises, func(p KeyPromise) bool { return p.Broken < 0 })
	for _, q := range v.Queues {
		negative = negative || slices.ContainsFunc(slices.Concat(q.Flags, q.IfMirrored), func(f Flag) bool { return f.Count < 0 })
	}
	return negative
}

// checkShape tells an audit from the files that are easily taken for one. Those would
// decode as an audit that saw nothing wrong.
func checkShape(text []byte) error {
	text = bytes.TrimRight(text, " \t\r\n")
	switch {
	case len(text) == 0:
		return errors.New("the file is empty: " + howToMake)
	case !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return errors.New("this is not a JSON object: " + howToMake)
	}
	var top map[string]json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(text)).Decode(&top); err != nil {
		return locate(text, err)
	}
	var version int
	var vhosts []map[string]json.RawMessage
	versioned := json.Unmarshal(top["format_version"], &version) == nil && version > 0
	audited := json.Unmarshal(top["vhosts"], &vhosts) == nil && len(vhosts) > 0
	for _, vhost := range vhosts {
		audited = audited && vhost["traces_missed"] != nil
	}
	switch {
	case top["routing_key"] != nil:
		return errors.New("these are messages, as audit --save writes them for --messages: " + howToMake)
	case top["exchanges"] != nil || top["bindings"] != nil:
		return errors.New("this is a definitions export, which goes with -d: " + howToMake)
	case top["assumptions"] != nil:
		return errors.New("this is the report of plan or verify: " + howToMake)
	case version > FormatVersion:
		return fmt.Errorf("its format_version is %d, and this topicbridge reads %d: use the release that wrote it", version, FormatVersion)
	case !versioned || !audited:
		return errors.New("this is not the report of an audit: " + howToMake)
	default:
		return nil
	}
}

func locate(text []byte, err error) error {
	offset := int64(len(text))
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isSyntax:
		offset = syntax.Offset
	case isMismatch:
		offset = mismatch.Offset
		err = fmt.Errorf("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON is cut short")
	default:
		return err
	}
	return &amqpside.SyntaxError{Line: textline.At(text, int(offset)), Err: err}
}
