package traffic_test

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestAKeyTemplateIsJudgedByAuditsWithAndWithoutIt(t *testing.T) {
	const key = "order.{verb}"
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"x": {KeyTemplate: key}}}
	x := topotest.Plan(t, topotest.Parse(t, "topic x; x # -> q"), options).Exchange("x")
	fitting := traffic.KeyLength{Exchange: "x", Words: 2, Messages: 10, Example: "order.paid"}
	for name, c := range map[string]struct {
		length  traffic.KeyLength
		promise traffic.KeyPromise
		want    traffic.KeyEvidence
	}{
		"kept":               {fitting, traffic.KeyPromise{Exchange: "x", Key: key, Messages: 10}, traffic.KeyEvidence{}},
		"another fixed word": {fitting, traffic.KeyPromise{Exchange: "x", Key: key, Messages: 10, Broken: 3, Example: "a.b"}, traffic.KeyEvidence{Broken: 3, Example: "a.b"}},
		"another template":   {fitting, traffic.KeyPromise{Exchange: "x", Key: "{a}", Messages: 10, Broken: 10}, traffic.KeyEvidence{Unchecked: 10}},
		"one of two audits":  {fitting, traffic.KeyPromise{Exchange: "x", Key: key, Messages: 4}, traffic.KeyEvidence{Unchecked: 6}},
		"too few words": {
			length: traffic.KeyLength{Exchange: "x", Words: 1, Messages: 5, Example: "order"},
			want:   traffic.KeyEvidence{Broken: 5, Example: "order", Unchecked: 5},
		},
		"a telling example": {
			length: traffic.KeyLength{Exchange: "x", Words: 2, Messages: 5, Example: "a.b"},
			want:   traffic.KeyEvidence{Broken: 1, Example: "a.b", Unchecked: 5},
		},
	} {
		v := traffic.Vhost{KeyPromises: []traffic.KeyPromise{c.promise}}
		if got := v.JudgeKeys(x, []traffic.KeyLength{c.length}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
