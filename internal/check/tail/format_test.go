package tail

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestAMessageIsShownWithItsTopicAndProperties(t *testing.T) {
	s := target.Sighting{To: topicside.Destination{Name: "orders/eu"}, Message: &topicside.Message{
		Durable: true, MessageID: "m1", TTL: time.Second, Body: []byte("a\nb"), Properties: map[string]any{"n": int32(1), "s": "1"},
	}}
	const head = "12:00:00.000  topic orders/eu  3 bytes\n  message-id: m1\n  durable: true\n  ttl: 1000 ms\n  n = 1\n  s = \"1\"\n"
	const start = `{"format_version":1,"time":"2026-03-02T12:00:00Z","topic":"orders/eu","by_name":false,"durable":true,"priority":0,` +
		`"ttl_ms":1000,"message_id":"m1","properties":{"n":1,"s":"1"},"size":3`
	for format, want := range map[Format]string{
		{}:                         head,
		{Bodies: true}:             head + `  | a\nb` + "\n",
		{JSON: true}:               start + "}\n",
		{JSON: true, Bodies: true}: start + `,"body":"a\nb"}` + "\n",
	} {
		if got := format.render(noon, s); got != want {
			t.Errorf("%+v:\ngot  %s\nwant %s", format, got, want)
		}
	}
}

func TestBothFormsOfASendByNameAreShownAsOne(t *testing.T) {
	for _, to := range []topicside.Destination{{Name: "q", Queue: true}, {Name: "#P2P/QUE/q"}} {
		if got := (Format{}).render(noon, target.Sighting{To: to, Message: new(topicside.Message)}); !strings.Contains(got, "by name") {
			t.Errorf("%v is shown as %q", to, got)
		}
	}
}

func TestAnyMessageStaysText(t *testing.T) {
	const hostile = "\x1b[2J\u009b31m\u202e\x7f\r\U000e0001"
	for _, body := range []string{hostile, "\xff" + hostile, strings.Repeat("é", 1<<20)} {
		s := target.Sighting{To: topicside.Destination{Name: hostile}, Message: &topicside.Message{
			Subject: hostile, Body: []byte(body), CreationTime: time.Unix(1<<40, 0),
			Properties: map[string]any{hostile: hostile, "nan": math.NaN(), "bytes": []byte{0x1b}, "long": body, "odd": struct{}{}},
		}}
		text, encoded := Format{Bodies: true}.render(noon, s), Format{Bodies: true, JSON: true}.render(noon, s)
		if strings.ContainsFunc(text+encoded, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("a control character got out:\n%q\n%q", text, encoded)
		}
		if len(text) > 2*shownBody {
			t.Errorf("the text has %d bytes", len(text))
		}
		var l line
		if err := json.Unmarshal([]byte(encoded), &l); err != nil {
			t.Fatal(err)
		}
		if l.Body != nil {
			l.BodyBase64 = []byte(*l.Body)
		}
		if !bytes.Equal(l.BodyBase64, s.Body) || l.Subject != hostile {
			t.Errorf("JSON changed the message: %.200s", encoded)
		}
	}
}
