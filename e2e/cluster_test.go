//go:build e2e && cluster

package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// failingCluster is three nodes. The applications use the last. The bridge prefers the first,
// and so loses its connection, the management API and its queues' leaders together.
type failingCluster struct {
	*world
	nodes  *devbroker.Cluster
	doomed *devbroker.Broker
}

func newFailingCluster(t *testing.T) failingCluster {
	t.Helper()
	nodes, err := devbroker.StartCluster(t.Context(), 3)
	check(t, err)
	t.Cleanup(func() { check(t, nodes.Close()) })
	c := failingCluster{world: newWorldOn(t, nodes.Nodes[2]), nodes: nodes, doomed: nodes.Nodes[0]}
	c.managementURL = c.doomed.ManagementURL
	return c
}

func (c failingCluster) bridge() *process {
	c.t.Helper()
	var urls []string
	for _, node := range c.nodes.Nodes {
		urls = append(urls, node.VhostURL(c.vhost))
	}
	return c.bridgeFrom(urls...)
}

func (c failingCluster) awaitReplicas(queue string) {
	c.t.Helper()
	eventually(c.t, "three replicas of "+queue+", led by the first node", func() bool {
		q := decode[struct {
			Leader string
			Online []string
		}](c.t, c.api(http.MethodGet, "queues", "/"+queue, ""))
		return len(q.Online) == 3 && c.nodes.Node(q.Leader) == c.doomed
	})
}

func TestClusterLosesNothingWithTheTapsLeader(t *testing.T) {
	t.Parallel()
	const prefetch, batch = 100, 500
	w := newFailingCluster(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = "prefetch = " + strconv.Itoa(prefetch)
	bridge := w.bridge()
	w.awaitReplicas(tapQueue)

	var confirmed []string
	const rounds, fatalRound = 20, 10
	for round := range rounds {
		pending := w.offer(numbered("amq.direct", "k", round*batch, batch)...)
		if round == fatalRound {
			check(t, w.doomed.Kill())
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

func TestClusterLosesNoReplyForADurableQueueOnTheTarget(t *testing.T) {
	t.Parallel()
	const batch, rounds, fatalRound = 100, 20, 10
	w := newFailingCluster(t)
	w.queue("work", nil)
	w.rules = "replies = true"
	bridge := w.bridge()
	caller := w.callFromTarget("queue://mine")
	caller.ask("queue://work", "id")
	request := w.nextRequest("work")
	check(t, caller.conn.Close())
	w.awaitReplicas(sharedReplyQueue)

	var confirmed []string
	for round := range rounds {
		pending := w.offer(numbered("", request.ReplyTo, round*batch, batch)...)
		if round == fatalRound {
			check(t, w.doomed.Kill())
		}
		confirmed = append(confirmed, pending.confirmed()...)
	}
	if len(confirmed) < (rounds-2)*batch {
		t.Errorf("RabbitMQ confirmed only %d of %d replies", len(confirmed), rounds*batch)
	}
	duplicates := w.awaitEach("mine", confirmed, bridge)
	t.Logf("%d replies confirmed, none lost, %d duplicates", len(confirmed), duplicates)
}
