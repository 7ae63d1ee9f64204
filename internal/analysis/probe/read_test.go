package probe_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

func TestHeadersAreReadOrRefusedByName(t *testing.T) {
	const pdf, none = `exchange "h", key "", headers {"format":"pdf"}`, `exchange "h", key ""`
	for fields, want := range map[string]string{
		`"headers":{"format":"pdf"}`:                                     pdf,
		`"Headers":{"format":"pdf"}`:                                     pdf,
		`"properties":{"headers":{"format":"pdf"},"priority":1}`:         pdf,
		`"headers":{},"properties":{"headers":{"format":"pdf"}}`:         pdf,
		`"headers":{"format":"pdf"},"header_count":1`:                    pdf,
		`"properties":[],"payload":"x","redelivered":false,"host":"a"`:   none,
		`"header":{"format":"pdf"}`:                                      `line 1: unknown field "header"`,
		`"haeders":{"format":"pdf"}`:                                     `line 1: unknown field "haeders"`,
		`"props":{"headers":{"format":"pdf"}}`:                           `line 1: unknown field "props"`,
		`"routingKey":"k"`:                                               `line 1: unknown field "routingKey"`,
		`"virtual_host":"shop"`:                                          `line 1: unknown field "virtual_host"`,
		`"properties":{"application_headers":{"format":"pdf"}}`:          `line 1: in "properties": unknown field "application_headers"`,
		`"properties":"format=pdf"`:                                      `line 1: "properties" must be a JSON object`,
		`"headers":{"format":"zip"},"properties":{"headers":{"size":1}}`: `line 1: there are headers both in "headers" and in "properties"`,
	} {
		probes, err := probe.Read(strings.NewReader(`{"exchange":"h",` + fields + "}"))
		switch {
		case err != nil && !strings.HasPrefix(err.Error(), want):
			t.Errorf("%s: got %v, want %s", fields, err, want)
		case err == nil && probes[0].String() != want:
			t.Errorf("%s: got %s, want %s", fields, probes[0], want)
		}
	}
}
