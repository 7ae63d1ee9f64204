package management

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestAVhostThatIsBeingDeletedIsLeftOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"name":"/","default_queue_type":"undefined"},[]]`) // as 3.13.7 answers
	}))
	defer server.Close()
	client := New(Options{URL: server.URL})
	defer client.Close()
	got, err := client.visibleVhosts(t.Context())
	if want := []vhost{{Name: "/", DefaultQueueType: "undefined"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
