//go:build e2e

package e2e

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAQueueThatTurnsUpIsMirroredThoughAllAreToBeMoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.move("*", "moved")
	w.bridge()
	w.bind("amq.direct", "new", "new", nil)
	w.awaitTapBinding("new", true)
	w.assertStages(map[string]string{"q": "moved", "new": "mirrored"})
	w.cli("status", "--ready", "amq.direct").expect(2, "run cutover")
}

func TestReadinessGoesByThePlanInEffect(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	bridge := w.bridge()
	w.move("q", "moved")
	w.bind("amq.direct", "new", "new", nil)
	bridge.awaitLog("blind interval", 1)
	w.source, w.rules = "", inMode("*", "moved")
	w.useExport() // which the bridge does not read
	w.cli("apply", "--yes").expect(0)
	w.cli("status").expect(2, "to now")
	w.cli("status", "--ready", "amq.direct").expect(2, "reload the bridge")
}

func TestACutoverRefusesATwinOfWhichTheJournalKnowsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.publish(text("amq.direct", "k", "consumed"), text("amq.direct", "k", "too"))
	w.awaitTwin("q", 2)
	w.take("q")
	bridge.stop()
	w.cli("untap").expect(0)
	w.startMove("q", "drain").expect(1, "has no stage in the journal")

	w.bridge()
	w.move("q", "drain")
	w.assertTwinHolds("q")
}

func TestACutoverRefusesABridgeThatKeepsNoJournal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	unmanaged := w.with("")
	unmanaged.managementURL = ""
	unmanaged.bridge()
	w.startMove("q", "drain").expect(1, "keeps no journal")
}

func TestAnOldConfigKeepsTheExtraTapKeysOnceAQueueIsCutOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "k", "q", nil)
	old := w.with(inMode("q", "drain"))
	w.rules = "exchange \"amq.topic\" { tap = [\"#\"] }\n"
	w.bridge().stop()
	w.move("q", "drain")
	old.bridge().awaitLog("cutover --prune", 1)
	if keys := w.boundKeys(tapQueue); !slices.Equal(keys, []string{"#"}) {
		t.Errorf("the tap is bound with %q", keys)
	}
	old.cli("cutover", "--yes", "--prune").expect(0, "tap keys")
	w.awaitTapBinding("#", false)
}

func TestCompetingInstancesMayStartTogether(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = "competing_consumers = true"
	w.cli("apply", "--yes").expect(0)
	first, second := w.cli("run"), w.cli("run")
	first.awaitLog("msg=bridging", 1)
	second.awaitLog("msg=bridging", 1)
	w.assertOnce("q", w.publishNumbers(0, 50), first, second)
}

func TestAQueueThatKeepsNothingIsDrainedFromItsFirstMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", amqp.Table{"x-message-ttl": 0})
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.move("q", "drain")
	w.patchTwin("q", `{"respectTtlEnabled":false}`)
	w.assertOnce("q", w.publishNumbers(0, 20), bridge)
}

func TestPruningEndsTheReturnPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.with(`exchange "amq.direct" { return = true }`).bridge().stop()
	w.sendNatively("topic://amq.direct/k", native("waiting", nil))
	w.cli("cutover", "--yes").expect(0, "Nothing to do")
	w.cli("cutover", "--yes", "--prune").expect(0, "return path")
	if left := w.twinSubscriptions(returnTwin); len(left) > 0 || w.depth("q") != 1 {
		t.Errorf("the return queue subscribes to %q, and the legacy queue has %d messages", left, w.depth("q"))
	}
}

func TestAPlanChangesBehindABacklogWithAPrefetchOfOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.source = "prefetch = 1"
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.publishNumbers(0, 30)
	w.bind("amq.direct", "k", "new", nil)
	bridge := w.bridge()
	w.publishNumbers(30, 1)
	w.assertTwinHolds("new", "30")
	if versions := w.exchangesNamed("topicbridge.journal."); len(versions) > 10 {
		t.Errorf("one change took %d versions", len(versions))
	}
	w.assertOnce("q", numbers(0, 31), bridge)
}
