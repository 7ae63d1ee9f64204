//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

const everything = `{"configure":".*","write":".*","read":".*"}`

// moveTheOnlyQueue leaves nothing that needs RabbitMQ but the test's own connection.
func (w *world) moveTheOnlyQueue() (bridge *process) {
	w.t.Helper()
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	bridge = w.bridge()
	w.move("q", "moved")
	return bridge
}

func (p *process) assertSilentOn(text string) {
	p.t.Helper()
	if strings.Contains(p.output(), text) {
		p.t.Errorf("%v mentions %q", p.cmd.Args[1:], text)
	}
}

func TestReadinessNamesBoundQueuesThatNoPlanHas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTheOnlyQueue()
	w.rules += inMode("*", "moved")
	w.cli("status", "--ready", "amq.direct").expect(0, "Yes")

	for _, c := range []struct {
		name      string
		exclusive bool
		reason    string
	}{
		{"mine", true, "exclusive queue %q is still bound"},
		{"", false, "server-named queue %q is still bound"},
		{"late", false, "queue %q is on RabbitMQ, but not in the plan"},
	} {
		q, err := w.channel.QueueDeclare(c.name, !c.exclusive, false, c.exclusive, false, nil)
		check(t, err)
		check(t, w.channel.QueueBind(q.Name, "other", "amq.direct", false, nil))
		reason := fmt.Sprintf(c.reason, q.Name)
		w.cli("status", "--ready", "amq.direct").expect(2, reason)
		w.readyOff().expect(2, reason)
		w.deleteQueue(q.Name)
	}
}

func TestAnExclusiveQueueNeedsTheReturnPathWithoutAFileToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("front", "fanout", nil)
	check(t, w.channel.ExchangeBind("amq.direct", "", "front", false, nil))
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.move("q", "moved")
	_, err := w.channel.QueueDeclare("mine", false, false, true, false, nil)
	check(t, err)
	check(t, w.channel.QueueBind("mine", "k", "amq.direct", false, nil))
	w.cli("status", "--ready", "front").expect(2, `exclusive queue "mine" is still bound`, "lacks return = true")

	w.rules += `exchange "front" { return = true }`
	w.cli("apply", "--yes").expect(0)
	w.reload(bridge)
	w.cli("status", "--ready", "front").expect(0, "Yes")
	w.sendNatively("topic://front/k", native("returned", nil))
	deliveries, err := w.channel.Consume("mine", "", true, false, false, false, nil)
	check(t, err)
	eventually(t, "the message in the exclusive queue", func() bool {
		select {
		case <-deliveries:
			return true
		default:
			return false
		}
	})
}

func TestAQueueThatIsMovedOnlyInTheConfigKeepsItsProducersWhileItHasConsumers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	w.rules = inMode("q", "moved")
	w.cli("apply", "--yes").expect(0)
	w.cli("status", "--ready", "amq.direct").expect(0)
	w.publishNumbers(0, 1)
	w.hold("q")
	w.cli("status", "--ready", "amq.direct").expect(2, `"q" still has consumers on RabbitMQ`)
}

func TestSkippedQueuesThatHoldMessagesKeepRabbitMQOnAndTapped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTheOnlyQueue().stop()
	w.rules += inMode("old-*", "skip")
	for _, kind := range []string{"classic", "quorum"} {
		w.queue("old-"+kind, amqp.Table{"x-queue-type": kind})
		w.publish(numbered("", "old-"+kind, 0, 7)...)
	}
	check(t, w.conn.Close())
	w.readyOff().expect(2, `"old-classic" holds 7 messages`, `"old-quorum" holds 7 messages`)
	w.cli("untap").expect(1, "--ready off", "holds 7 messages")
}

func TestAClientThatHasJustConnectedIsSeenWhateverItsName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTheOnlyQueue()
	check(t, w.conn.Close())
	dial := func(address string, properties amqp.Table) *amqp.Connection {
		conn, err := amqp.DialConfig(address, amqp.Config{Properties: properties})
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() }) // it may be closed already
		return conn
	}
	namesake := dial(w.sourceURL, amqp.Table{"connection_name": "topicbridge tap"})
	w.readyOff().expect(2, "is still connected", namesake.LocalAddr().String())
	check(t, namesake.Close())

	stranger := w.with("")
	stranger.actAs("", everything)
	lookalike := dial(stranger.sourceURL, amqp.Table{"connection_name": "topicbridge tap", "product": "topicbridge"})
	w.readyOff().expect(2, "is still connected", lookalike.LocalAddr().String())
}

// The stalled target raises no other alarm, and the tap's counts do not have the message at first.
func TestAMessageThatTheBridgeHasJustTakenKeepsRabbitMQOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.target = w.sandboxTarget(link.address, `timeout = "10m"`)
	get := w.listen()
	w.moveTheOnlyQueue()
	w.publishNumbers(0, 1)
	w.awaitMetric(get, `messages_total\{exchange="amq.direct",outcome="bridged",.*\} 1`) // the twin has it before the bridge hears so
	link.set(stalled)
	w.publishNumbers(1, 1)
	w.awaitDepth(tapQueue, 0)
	check(t, w.conn.Close())
	w.readyOff().expect(2, "the tap holds 1 message")
}

func TestSwitchingOffTakesAUserWhoSeesEverything(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bridge := w.moveTheOnlyQueue()
	other := newWorld(t)
	other.queue("theirs", nil)
	w.cli("status", "--ready", "off").expect(2,
		fmt.Sprintf("vhost %q: it has 1 queue, but is not in the plan", other.vhost))

	narrow := w.with(w.rules)
	narrow.actAs("management", everything)
	narrow.readyOff().expect(2, "needs the monitoring tag", "needs the policymaker tag")

	// This user is not the bridge's, and has the least that the docs ask for.
	w.actAs("monitoring", `{"configure":"^topicbridge\\.","write":"^$","read":"^$"}`)
	w.cli("status", "--ready", "off").expect(2, fmt.Sprintf("vhost %q: user", other.vhost), "cannot see into it")
	w.leaveConnectionRecord()
	w.awaitReadyOff()
	bridge.stop()
}

// leaveConnectionRecord does what a busy RabbitMQ can, which handles a connection's start and end side by side.
func (w *world) leaveConnectionRecord() {
	w.t.Helper()
	_, err := w.broker.Ctl(w.t.Context(), "eval", fmt.Sprintf(`rabbit_connection_tracking:update_tracked({connection_created,
		[{node, node()}, {pid, self()}, {name, <<"leftover">>}, {vhost, <<%q>>}, {user, <<"gone">>}, {type, network}]}).`, w.vhost))
	if errors.Is(err, devbroker.ErrExternal) {
		return
	}
	check(w.t, err)
	eventually(w.t, "the record", func() bool {
		tracked, err := w.broker.API(w.t.Context(), http.MethodGet, "/api/connections?disable_stats=true", nil)
		check(w.t, err)
		return strings.Contains(string(tracked), `"leftover"`)
	})
}

func TestShovelsAndPluginExchangesKeepRabbitMQOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("front", "fanout", nil)
	w.exchange("hash", "x-consistent-hash", nil)
	check(t, w.channel.ExchangeBind("hash", "", "front", false, nil))
	w.bind("hash", "1", "shard", nil)
	w.useExport()
	w.rules = inMode("*", "moved") + `exchange "front" { return = true }`
	w.bridge()
	w.api(http.MethodPut, "parameters/shovel", "/out", fmt.Sprintf(
		`{"value":{"src-uri":%q,"src-queue":"shard","dest-uri":"amqp://%s","dest-queue":"far"}}`, w.sourceURL, closedPort(t)))

	const behind = `queue "shard" is behind exchange "hash" of type x-consistent-hash`
	w.cli("status", "--ready", "front").expect(2, behind)
	w.readyOff().expect(2, behind, `shovel "out" still needs RabbitMQ`)
}

func TestWithoutStatisticsRabbitMQStaysOn(t *testing.T) {
	t.Parallel()
	node := devbroker.StartFor(t, devbroker.Options{Config: "management_agent.disable_metrics_collector = true", Log: os.Stderr})
	w := newWorldOn(t, node)
	bridge := w.moveTheOnlyQueue()
	w.awaitTable(0, "q moved moved 0 unseen 0 0", "- the consumers on RabbitMQ: its statistics are disabled")
	w.cli("services").expect(0, "statistics are disabled", "1 move already", "consumers not observed", "backlog 0")
	w.cli("status", "--ready", "amq.direct").expect(0, "Yes")
	check(t, w.conn.Close())
	w.cli("status", "--ready", "off").expect(2, "statistics are disabled").assertSilentOn(`vhost "/"`) // which is unused
	bridge.stop()
	w.cli("untap").expect(1, "statistics are disabled")
}

func TestFederationKeepsRabbitMQOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTheOnlyQueue()
	w.policy("federated", `^(q|amq\.direct|amq\.topic)$`, 0, `{"federation-upstream-set":"all"}`)
	w.cli("status", "--ready", "amq.direct").expect(2, `queue "q" is federated`)
	w.readyOff().expect(2, `queue "q" is federated`, `exchange "amq.direct" is federated`).assertSilentOn("amq.topic")
}

func TestAConsumerThatHasComeBackKeepsItsProducers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bridge := w.moveTheOnlyQueue()
	w.publish(text("", "q", "for the bridge to drain"))
	w.awaitTwin("q", 1)
	w.cli("status", "--ready", "amq.direct").expect(0, "Yes")

	const reason = `"q" still has consumers on RabbitMQ`
	w.bind("amq.direct", "k", "q", nil)
	_, err := w.channel.Consume("q", "", true, false, false, false, nil)
	check(t, err)
	eventually(t, "a no", func() bool {
		p := w.cli("status", "--ready", "amq.direct")
		return p.exitCode() == 2 && strings.Contains(p.output(), reason)
	})
	bridge.stop()
	w.cli("status", "--ready", "amq.direct").expect(2, reason)
}

func TestNothingMovesToATargetThatTakesNoMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTheOnlyQueue().stop()
	check(t, w.conn.Close())
	setVPN := func(attributes string) { w.semp(http.MethodPatch, "/config/msgVpns/default", attributes) }
	assertNo := func(reason string) {
		t.Helper()
		w.cli("status", "--ready", "amq.direct").expect(2, reason)
		w.cli("status").expect(2, reason)
	}

	w.patchTwin("q", `{"maxMsgSpoolUsage":0}`)
	assertNo("keeps only its last message")
	w.enlargeTwin("q")
	setVPN(`{"maxMsgSpoolUsage":1}`)
	w.sendNatively("queue://q", native(strings.Repeat("x", 1<<20-200), nil))
	assertNo(`Message VPN "default" is full`)
	setVPN(`{"maxMsgSpoolUsage":0}`)
	assertNo("has no spool")
	setVPN(`{"maxMsgSpoolUsage":100,"enabled":false}`)
	assertNo("cannot be used from here")
	eventually(t, "the closed target to be all that keeps RabbitMQ on", func() bool {
		return strings.Contains(w.readyOff().expect(2).output(), "cannot be used from here")
	})
}
