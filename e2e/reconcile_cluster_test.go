//go:build e2e && cluster

package e2e

import (
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

func TestClusterIsReconciledThoughItsNodesSampleApart(t *testing.T) {
	t.Parallel()
	cluster, err := devbroker.StartCluster(t.Context(), 2)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Close()) })

	// The applications use one node, and topicbridge the other.
	w := newWorldOn(t, cluster.Nodes[1])
	w.bindEach("flowing", "paused")
	flow := w.produce("amq.direct", "flowing", 20*time.Millisecond)
	defer flow.end()
	w.sourceURL, w.managementURL = cluster.Nodes[0].VhostURL(w.vhost), cluster.Nodes[0].ManagementURL
	w.bridge()
	p := w.cli("reconcile", "--for", "20s", "--format", "json")
	p.awaitLog("the window is open", 1)
	w.feedEach(30, "paused")
	assertReceipt(p.expect(0), map[string]string{"flowing": "within-tolerance", "paused": "exact 30/30"})
}
