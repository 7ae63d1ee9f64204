package journal_test

import (
	"fmt"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
)

func TestPerProcessQueuesMakeNoNewVersionUnlessTheConfigWantsThem(t *testing.T) {
	const lasting = "direct x; x a -> q"
	running := func(rules, id string) journal.Wanted {
		bus := "host_app_bus_yryyyybcnymrnq7qbdqube68n" + id
		w := wanted(t, rules, "", fmt.Sprintf(`%s; fanout %[2]s; queue %[2]s {"x-expires":1}; x b => %[2]s; %[2]s - -> %[2]s`, lasting, bus))
		for i, x := range w.Live.Exchanges {
			w.Live.Exchanges[i].AutoDelete = x.Name == bus
		}
		return w
	}
	first := must(wanted(t, "", "", lasting).Next(nil))
	for _, id := range []string{"a", "b"} {
		if next := must(running("", id).Next(first)); next != first {
			t.Errorf("the plan has changed to %+v", next.Source)
		}
	}
	// As with server-named queues, one that turns up is not taken for moved.
	for _, mode := range []string{"mirror", "moved"} {
		got := describe(must(running(fmt.Sprintf(`queue "*_bus_*" { mode = %q }`, mode), "a").Next(first)))
		if want := "host_app_bus_yryyyybcnymrnq7qbdqube68na mirrored ; q mirrored a"; got != want {
			t.Errorf("in mode %s: got %q", mode, got)
		}
	}
}
