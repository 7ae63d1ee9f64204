package semp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/topicbridge/topicbridge/topicside/semp"
)

func serve(t *testing.T, handler http.HandlerFunc) *semp.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return semp.New(semp.Options{URL: server.URL, Username: "admin", Password: "hunter2", Rate: 1000})
}

func TestIDEncoding(t *testing.T) {
	got := semp.Config.Join("msgVpns", "..").Join("x", "smf", "a/> +$&=:@,é~")
	if want := "/config/msgVpns/%2E%2E/x/smf,a%2F%3E%20%2B%24%26%3D%3A%40%2C%C3%A9~"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestListFollowsShortPagesOnItsOwnHost(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"":    `{"data":[{"n":1}],"meta":{"responseCode":200,"paging":{"cursorQuery":"a b"}}}`,
			"a b": `{"data":[],"meta":{"responseCode":200,"paging":{"nextPageUri":"/elsewhere?cursor=c"}}}`,
			"c":   `{"data":[{"n":2}],"meta":{"responseCode":200}}`,
		}[r.URL.Query().Get("cursor")])
	})
	objects, err := client.List(t.Context(), semp.Config.Join("msgVpns"))
	if err != nil || len(objects) != 2 || objects[1]["n"] != int64(2) {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   string // in the error; none if the retry succeeds
	}{
		{503, "busy", ""},
		{429, "", ""},
		{400, `{"meta":{"responseCode":400,"error":{"code":229,"status":"RETRY"}}}`, ""},
		{400, `{"meta":{"responseCode":400,"error":{"code":412,"status":"MESSAGE_SPOOL_DATA_NOT_AVAILABLE"}}}`, ""},
		{400, `{"meta":{"responseCode":400,"error":{"code":6,"status":"NOT_FOUND","description":"No queue"}}}`, "No queue (NOT_FOUND, code 6)"},
		{401, "", `refused user "admin"`},
		{200, "<html>a login page</html>", "not as SEMP v2 does"},
	} {
		var calls atomic.Int32
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) > 1 {
				fmt.Fprint(w, `{"meta":{"responseCode":200}}`)
				return
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		err := client.Delete(t.Context(), semp.Config.Join("msgVpns", "v"))
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%d %s: got %v, want %q", c.status, c.body, err, c.want)
		}
	}
}
