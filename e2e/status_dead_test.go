//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestStatusShowsRejectedMessagesAndWhenThereIsNoRoomForMore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = inMode("q", "drain")
	w.bridge()
	w.publish(text("amq.direct", "k", strings.Repeat("x", 1_000_000)))
	w.rejectFrom("queue://q", nil)
	w.awaitTable(0, "dead topicbridge.dead: 1 message, 0 consumers")

	w.patchTwin(catchAll, `{"maxMsgSpoolUsage":1}`)
	w.assertProblems("full")
}
