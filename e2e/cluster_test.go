//go:build e2e && cluster

package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

func TestClusterLosesNothingWithTheTapsLeader(t *testing.T) {
	t.Parallel()
	const prefetch, batch = 100, 500
	cluster, err := devbroker.StartCluster(t.Context(), 3)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Close()) })

	// The applications use the last node. The bridge prefers the first, and so
	// loses its connection and the management API together with the leader.
	doomed := cluster.Nodes[0]
	w := newWorldOn(t, cluster.Nodes[2])
	w.bind("amq.direct", "k", "q", nil)
	w.managementURL, w.source = doomed.ManagementURL, "prefetch = "+strconv.Itoa(prefetch)
	var urls []string
	for _, node := range cluster.Nodes {
		urls = append(urls, node.VhostURL(w.vhost))
	}
	bridge := w.bridgeFrom(urls...)
	eventually(t, "three replicas of the tap, led by the first node", func() bool {
		tap := decode[struct {
			Leader string
			Online []string
		}](t, w.api(http.MethodGet, "queues", "/"+tapQueue, ""))
		return len(tap.Online) == 3 && cluster.Node(tap.Leader) == doomed
	})

	var confirmed []string
	const rounds, fatalRound = 20, 10
	for round := range rounds {
		pending := w.offer(numbered("amq.direct", "k", round*batch, batch)...)
		if round == fatalRound {
			check(t, doomed.Kill())
		}
		confirmed = append(confirmed, pending.confirmed()...)
	}
	if len(confirmed) < (rounds-2)*batch {
		t.Errorf("RabbitMQ confirmed only %d of %d messages", len(confirmed), rounds*batch)
	}
	bridge.awaitLog("msg=bridging", 2)
	duplicates := w.awaitEach("q", confirmed, bridge)
	t.Logf("%d messages confirmed, none lost, %d duplicates", len(confirmed), duplicates)
	if duplicates > prefetch {
		t.Errorf("%d duplicates, with a prefetch of %d", duplicates, prefetch)
	}
}
