//go:build e2e

package target

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/topicbridge/topicbridge/topicside/semp"
)

// depth reads the count that SEMP puts beside an object's attributes.
func (r *rig) depth(queue string) int {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.api.URL+"/SEMP/v2"+string(r.path(semp.Monitor, queues, queue)), nil)
	r.check(err)
	request.SetBasicAuth(r.api.Username, r.api.Password)
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	defer response.Body.Close()
	var answer struct {
		Collections struct{ Msgs struct{ Count int } }
	}
	r.check(json.NewDecoder(response.Body).Decode(&answer))
	return answer.Collections.Msgs.Count
}

func TestMonitorShowsDepth(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a")
	r.publish("a", "a", "a")
	r.await("a depth of 3 and some bytes", func() bool {
		usage, _ := r.monitor(queues, "q")["msgSpoolUsage"].(int64)
		return r.depth("q") == 3 && usage > 0
	})
	r.assertLabels(r.take("q"), "a", "a", "a")
	r.await("an empty queue", func() bool { return r.depth("q") == 0 && r.monitor(queues, "q")["msgSpoolUsage"] == int64(0) })
}

func TestSEMPCodesTellMissingFromExisting(t *testing.T) {
	r := newRig(t)
	if _, err := r.semp.Get(r.ctx, r.path(semp.Config, queues, "q")); !semp.Is(err, semp.CodeNotFound) {
		t.Errorf("reading a missing queue: %v", err)
	}
	r.addQueue("q", nil)
	if err := r.semp.Create(r.ctx, r.collection(semp.Config, queues), semp.Object{"queueName": r.name("q")}); !semp.Is(err, semp.CodeAlreadyExists) {
		t.Errorf("creating a queue twice: %v", err)
	}
}

func TestSubscriptionsAreListedAndRemovedAsWritten(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "!a/%2F/*", "a/x y+,é/>")
	queue := r.path(semp.Config, queues, "q")
	r.check(r.semp.Delete(r.ctx, queue.Join("subscriptions", r.name("a/x y+,é/>"))))
	left, err := r.semp.List(r.ctx, queue.Join("subscriptions"))
	r.check(err)
	if want := "!" + r.name("a/%2F/*"); len(left) != 1 || left[0]["subscriptionTopic"] != want {
		t.Errorf("left with %v, want only %q", left, want)
	}
}
