package traffic

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	withoutClients = `{"format_version": 1, "vhosts": [{"name": "/", "messages": 3, "traces_missed": false, "flags": [], "queues": [
		{"name": "q", "mode": "mirror", "messages": 3, "subscribed": 1, "straight": 0, "flags": [
			{"code": "bcc", "meaning": "", "count": 2, "example": {"vhost": "/", "exchange": "x", "routing_key": "é", "headers": {"BCC": ["q"]}}}]}]}]}`
	withClients = `{"format_version": 1, "vhosts": [{"name": "/", "messages": 4, "traces_missed": true, "seconds": 60, "clients": {
		"publishes": [{"client": {"user": "shop"}, "exchange": "x", "messages": 4, "queues": [{"queue": "q", "messages": 4}]}]}}]}`
)

func mustRead(t *testing.T, text string) *Report {
	t.Helper()
	r, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReadsAnOlderAuditAsPowerShellSavesIt(t *testing.T) {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(withoutClients, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	v := mustRead(t, saved).Vhost("/")
	if flag := v.Queues[0].Flags[0]; v.Clients != nil || flag.Code != "bcc" || flag.Count != 2 || flag.Example.RoutingKey != "é" {
		t.Errorf("got %+v", v)
	}
}

func TestRefusesWhatIsNoAudit(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                             "empty",
		"vhost /: 3 messages in 1s":       "not a JSON object",
		`{"queues": [], "exchanges": []}`: "definitions export",
		`{"exchange": "x", "routing_key": "a"}` + "\n" + `{"exchange": "x", "routing_key": "b"}`: "audit --save",
		`{"format_version": 1, "assumptions": [], "vhosts": [{"name": "/", "queues": []}]}`:      "report of plan",
		`{"format_version": 1, "vhosts": [{"name": "/", "queues": []}]}`:                         "not the report of an audit",
		`{"format_version": 2, "vhosts": {}}`:                                                    "format_version is 2",
		withClients[:100]:                                                                        "cut short",
		withClients + "\n" + withClients:                                                         "line 3: invalid character",
		strings.Replace(withClients, "60", `"60"`, 1):                                            `line 1: "vhosts.seconds" cannot be a JSON string`,
		strings.Replace(withClients, "60", "-60", 1):                                             "negative",
		strings.Replace(withoutClients, `"count": 2`, `"count": -2`, 1):                          "negative",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestAuditsAddUp(t *testing.T) {
	r := new(Report)
	for _, text := range []string{withoutClients, withClients, withoutClients, withClients} {
		r.Add(mustRead(t, text))
	}
	v := r.Vhost("/")
	if len(r.Vhosts) != 1 || v.Messages != 14 || v.Seconds != 120 || !v.TracesMissed || len(v.Queues) != 1 || v.Queues[0].Flags[0].Count != 4 {
		t.Errorf("got %+v", v)
	}
	if c := v.Clients; len(c.Publishes) != 1 || c.Publishes[0].Queues[0] != (Reach{"q", 8}) || len(c.Gaps) != 1 {
		t.Errorf("got %+v, want one publisher, and a gap for the older audits", c)
	}
}
