package solace_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/target/solace"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rules holds SEMP's rule for each "collection attribute".
func rules() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/attributes.txt")))) {
		if fields := strings.SplitN(strings.TrimSpace(line), " ", 6); fields[0] != "#" {
			all[fields[0]+" "+fields[1]] = fields[2:]
		}
	}
	return all
}

func obeys(value any, rule []string) bool {
	within := func(n int64) bool {
		return must(strconv.ParseInt(rule[1], 10, 64)) <= n && n <= must(strconv.ParseInt(rule[2], 10, 64))
	}
	switch v := value.(type) {
	case bool:
		return rule[0] == "bool"
	case int64:
		return rule[0] == "int" && within(v)
	case string:
		return rule[0] == "text" && within(int64(len(v))) && regexp.MustCompile(rule[3]).MatchString(v)
	default:
		return false
	}
}

// inspect stands before the sandbox and holds every request to SEMP's rules.
func inspect(t *testing.T, next http.Handler, writes *atomic.Int32) http.HandlerFunc {
	rules := rules()
	return func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		parts := strings.Split(strings.TrimPrefix(r.URL.EscapedPath(), "/SEMP/v2/config/"), "/")
		collection := parts[(len(parts)-1)&^1]
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		if r.Method == http.MethodPut || r.Method == http.MethodDelete && collection != "subscriptions" {
			t.Errorf("%s %s could destroy something", r.Method, r.URL)
		}
		var attributes semp.Object
		if len(body) > 0 && json.Unmarshal(body, &attributes) != nil {
			t.Errorf("the body is %s", body)
		}
		for name, value := range attributes {
			if rule := rules[collection+" "+name]; rule == nil || !obeys(value, rule) {
				t.Errorf("%s %s: %s = %#v breaks the rule %q", r.Method, collection, name, value, rule)
			}
		}
		next.ServeHTTP(w, r)
	}
}

func TestApplyObeysSEMPResumesAndSettles(t *testing.T) {
	box := must(sandbox.Start(sandbox.Options{MaxEndpoints: 200}))
	defer box.Close()
	var writes atomic.Int32
	proxy := httptest.NewServer(inspect(t, httputil.NewSingleHostReverseProxy(must(url.Parse("http://"+box.SEMPAddr()))), &writes))
	defer proxy.Close()
	port := must(devbroker.FreePort())

	text := `fanout dlx; fanout retry; dlx - -> dead; retry - -> wait
		queue wait {"x-message-ttl":5000,"x-dead-letter-exchange":"","x-dead-letter-routing-key":"retried"}
		queue retried {"x-dead-letter-exchange":"retry"}
		queue .. {"x-queue-type":"quorum","x-delivery-limit":255,"x-dead-letter-exchange":"dlx","x-max-length-bytes":9000000000000000000,"x-message-ttl":315360000000}
		queue filtered {"x-max-length-bytes":1,"x-max-priority":5,"x-single-active-consumer":true}
		amq.match - -> filtered {"h":"v"}
		amq.topic a+b,$&=:@.# -> it's/é?`
	for i := range 130 { // more than a page
		text += fmt.Sprintf("\namq.direct k%d -> many; queue q%[1]d", i)
	}
	survey := func(mode, topology string) target.Survey {
		path := filepath.Join(t.TempDir(), "c.hcl")
		must(0, os.WriteFile(path, fmt.Appendf(nil, "target {\nurls = [\"amqp://127.0.0.1:%d\"]\nvpn = \"new\"\nsemp {\nurl = %q\nusername = \"admin\"\n}\n}\n"+
			"queue \"*\" { mode = %q }\nqueue \"filtered\" { selector_by = \"endpoint\" }\nqueue \"many\" { owner = \"app\" }", port, proxy.URL, mode), 0o600))
		parsed := topotest.Parse(t, topology)
		parsed.Vhosts[0].Permissions = []amqpside.Permission{{User: "a rather long name, with ü and more", Configure: ".*", Write: ".*", Read: ".*"}}
		e := must(estate.New(must(estate.LoadConfig(path)), parsed))
		s := must(target.NewSurvey(t.Context(), e, solace.Opener(e.Config.Target)))
		t.Cleanup(s.Close)
		return s
	}
	apply := func(ctx context.Context, s target.Survey, changes []target.Change) {
		for _, change := range changes {
			must(0, s[0].Admin.Apply(ctx, change))
		}
	}

	first := survey("mirror", text)
	half := len(first[0].Changes) / 2
	apply(t.Context(), first, first[0].Changes[:half])
	resumed := survey("mirror", text)
	if got, want := len(resumed[0].Changes), len(first[0].Changes)-half; got != want {
		t.Errorf("%d changes are left after an interruption, want %d", got, want)
	}
	apply(t.Context(), first, first[0].Changes) // each may be made twice

	smaller := strings.Replace(text, "amq.direct k7 -> many; queue q7\n", "", 1)
	moved := survey("moved", smaller)
	if stale := len(moved[0].Changes) - len(moved[0].Needed()); stale != 1 || len(moved[0].Needed()) != 1+len(moved[0].Plan.Queues) {
		t.Errorf("leaving mirror mode takes more or less than a catch-all and an update of each twin: %v", moved[0].Changes)
	}
	apply(t.Context(), moved, moved[0].Changes)

	before := writes.Load()
	if again := survey("moved", smaller); len(again[0].Changes) > 0 || writes.Load() != before {
		t.Errorf("a second apply would change %v", again[0].Changes)
	}
}
