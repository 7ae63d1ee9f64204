//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

const (
	repliesOn     = "replies = true\n"
	replyQueue    = "topicbridge.replies"
	replyKeyQueue = "topicbridge.reply-key"
	directReplyTo = "amq.rabbitmq.reply-to"
)

// rabbitCaller is a client on RabbitMQ that awaits replies, on a connection of its own.
type rabbitCaller struct {
	*world
	replyTo string
	replies <-chan amqp.Delivery
}

// callerAt uses direct reply-to, or declares an exclusive queue. RabbitMQ names that if the name is "".
func (w *world) callerAt(replyTo string) *rabbitCaller {
	w.t.Helper()
	c := &rabbitCaller{world: w.with(w.rules), replyTo: replyTo}
	c.connect()
	if replyTo != directReplyTo {
		q, err := c.channel.QueueDeclare(replyTo, false, false, true, false, nil)
		check(w.t, err)
		c.replyTo = q.Name
	}
	var err error
	c.replies, err = c.channel.Consume(c.replyTo, "", true, false, false, false, nil)
	check(w.t, err)
	return c
}

func (c *rabbitCaller) call(key, id string) {
	c.t.Helper()
	c.publish(requestFrom(c.replyTo, key, id))
}

func (c *rabbitCaller) expect(id string) amqp.Delivery {
	c.t.Helper()
	var got amqp.Delivery
	eventually(c.t, fmt.Sprintf("a reply in %.40q", c.replyTo), func() bool {
		select {
		case got = <-c.replies:
			return true
		default:
			return false
		}
	})
	if got.CorrelationId != id || string(got.Body) != "answer" {
		c.t.Errorf("%.40q got %q with the id %q, want the id %q", c.replyTo, got.Body, got.CorrelationId, id)
	}
	return got
}

func requestFrom(replyTo, key, id string) message {
	m := text("amq.direct", key, "question")
	m.ReplyTo, m.CorrelationId = replyTo, id
	return m
}

// takeRequests empties a server's twin, once it has that many.
func (w *world) takeRequests(twin string, count int) []*goamqp.Message {
	w.t.Helper()
	w.awaitTwin(twin, count)
	return w.takeTwin(twin)
}

func answerTo(request *goamqp.Message) *goamqp.Message {
	return &goamqp.Message{Value: "answer", Properties: &goamqp.MessageProperties{CorrelationID: request.Properties.CorrelationID}}
}

// answer sends to each request's reply-to exactly as it was delivered.
func (w *world) answer(requests ...*goamqp.Message) {
	w.t.Helper()
	for _, request := range requests {
		w.sendNatively(*request.Properties.ReplyTo, answerTo(request))
	}
}

func (w *world) awaitRepliesHome(get func(string) (int, string), outcome string, count int) {
	w.t.Helper()
	w.awaitMetric(get, fmt.Sprintf(`replies_total\{direction="to_rabbitmq",outcome=%q,.*\} %d`, outcome, count))
}

func TestEveryKindOfCallerOnRabbitMQIsAnsweredAcrossARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "tapped", "tapped", nil)
	w.bind("amq.direct", "drained", "drained", nil)
	w.queue("named", nil)
	w.rules = repliesOn + inMode("drained", "drain")
	bridge := w.bridge()

	var callers []*rabbitCaller
	for _, name := range []string{directReplyTo, "", "odd/*>%é #", strings.Repeat("long/", 51)} {
		callers = append(callers, w.callerAt(name))
	}
	const binaryID = "\xff\x00id"
	for _, c := range callers {
		c.call("tapped", "first")
		c.call("drained", binaryID)
	}
	w.publish(requestFrom("named", "tapped", "n"))
	w.answer(w.takeRequests("tapped", len(callers)+1)...)
	for _, c := range callers {
		c.expect("first")
	}
	if got := w.peek("named", 1)[0]; got.CorrelationID != "n" || w.twinDepth("named") != 0 {
		t.Errorf("the named queue got %+v, and its mirror holds %d", got, w.twinDepth("named"))
	}

	unanswered := w.takeRequests("drained", len(callers))
	w.deleteQueue(replyKeyQueue)
	w.awaitDepth(replyKeyQueue, 1)
	bridge.kill()
	for _, request := range unanswered { // as JMS does
		if kind := request.Annotations["x-opt-jms-reply-to"]; kind != int8(1) {
			t.Fatalf("the reply-to is of kind %v, and no topic", kind)
		}
		w.sendNatively("topic://"+*request.Properties.ReplyTo, answerTo(request))
	}
	w.bridge()
	for _, c := range callers {
		c.expect(binaryID)
	}
	w.assertNothingParked()
}

func TestRepliesReachNoQueueButTheirCallers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.queue("victim", nil)
	w.rules = repliesOn + inMode("server", "drain") + inMode("victim", "skip") + `exchange "amq.direct" { return = true }` + "\n"
	get := w.listen()
	w.bridge()

	leavers := []*rabbitCaller{w.callerAt(directReplyTo), w.callerAt("leaver")}
	stayer := w.callerAt("stayer")
	for _, c := range leavers {
		c.call("k", "gone")
		check(t, c.conn.Close())
	}
	w.awaitDepth("leaver", -1)
	w.answer(w.takeRequests("server", len(leavers))...)
	w.awaitRepliesHome(get, "caller_gone", len(leavers))

	stayer.call("k", "id")
	request := w.takeRequests("server", 1)[0]
	address := *request.Properties.ReplyTo
	w.sendNatively(strings.Replace(address, "stayer", "victim", 1), answerTo(request))
	w.sendNatively(address+"/victim", answerTo(request))
	w.sendNatively("queue://"+replyQueue, answerTo(request))
	w.awaitRepliesHome(get, "forged", 3)

	copied := answerTo(request)
	keys := amqpside.MarshalValue([]any{"victim"})
	copied.ApplicationProperties = map[string]any{
		"CC": keys, "BCC": keys, "amqp_types": `{"CC":"tagged","BCC":"tagged"}`, "amqp_routing_key": "victim",
	}
	w.sendNatively(address, copied)
	if aside, _ := stayer.expect("id").Headers["x-topicbridge-cc"].([]any); len(aside) != 1 {
		t.Errorf("the reply's CC was set aside as %v", aside)
	}

	// A request from the target comes back through the drain, and gets no address for the queue that it names.
	byField, byProperty := native("question", nil), native("question", map[string]any{"amqp_reply_to": "victim"})
	byField.Properties = &goamqp.MessageProperties{ReplyTo: new("queue://victim")}
	w.sendNatively("topic://amq.direct/k", byField, byProperty)
	for _, m := range w.takeRequests("server", 2) {
		if to := m.Properties.ReplyTo; to != nil && *to != "victim" {
			t.Errorf("a client of the target was given the address %q", *to)
		}
	}

	w.awaitRepliesHome(get, "delivered", 1)
	eventually(t, "the reply queue to empty", func() bool { return w.twinDepth(replyQueue) == 0 })
	if depth := w.depth("victim"); depth != 0 {
		t.Errorf("the victim has %d messages", depth)
	}
	w.assertNothingParked()
}

func TestARequestThatWaitedOrWasParkedIsAnsweredAndAFullCallerHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "full", nil)
	w.bind("amq.direct", "big", "small", nil)
	for _, queue := range []string{"refusing", "leaving"} {
		w.queue(queue, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	}
	w.rules = repliesOn
	get := w.listen()
	bridge := w.bridge()
	caller := w.callerAt("")

	big := w.tooLargeFor("small", "big")
	big.ReplyTo, big.CorrelationId = caller.replyTo, "replayed"
	w.publish(big)
	w.awaitDepth(parkedQueue, 1)
	w.patchTwin("small", `{"maxMsgSize":50000}`)
	w.cli("parked", "replay").expect(0)
	w.answer(w.takeRequests("small", 1)...)
	caller.expect("replayed")

	w.fillTwin("full")
	w.publish(requestFrom("refusing", "k", "refused"), requestFrom("leaving", "k", "left"))
	caller.call("k", "waited")
	bridge.awaitLog(isWaiting, 1)
	w.enlargeTwin("full")
	w.answer(w.takeRequests("full", 4)[1:]...)
	caller.expect("waited")
	w.awaitRepliesHome(get, "parked", 2)

	w.deleteQueue("leaving")
	w.deleteQueue("refusing")
	_, err := w.channel.QueueDeclare("refusing", true, false, false, false, nil)
	check(t, err)
	w.cli("parked", "replay").expect(0, "dropped a reply whose caller has gone")
	w.assertNothingParked()
	if got := w.peek("refusing", 1)[0]; got.CorrelationID != "refused" {
		t.Errorf("the parked reply came as %+v", got)
	}
}

func TestRepliesBeginWithAReloadFollowACutoverAndEndOnlyWhenPruned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.queue("client", nil)
	stale := w.with("")
	first := w.bridge()
	w.rules = repliesOn
	w.reload(first)
	eventually(t, "a bridge to read the reply queue", func() bool {
		replies := w.vhostStatus().ReplyQueue
		return replies != nil && replies.Consumers != nil && *replies.Consumers == 1
	})
	_, session := w.nativeSession()
	if _, err := session.NewReceiver(t.Context(), "queue://"+replyQueue, nil); err == nil {
		t.Error("another client may read the replies")
	}

	w.publish(requestFrom("client", "k", "before the cutover"))
	request := w.takeRequests("server", 1)[0]
	standby := stale.bridge()
	first.stop()
	standby.awaitLog("replies are still carried", 1)
	stale.move("client", "drain")
	w.answer(request)
	w.assertTwinHolds("client", "answer")

	stale.cli("cutover", "--yes", "--prune").expect(0, "stop carrying replies")
	if left := w.twinSubscriptions(returnTwin); w.twinExists(replyQueue) || len(left) > 0 {
		t.Errorf("the reply queue is still on the target, or the return queue subscribes to %q", left)
	}
	w.publish(requestFrom("client", "k", "after the end"))
	if to := *w.takeRequests("server", 1)[0].Properties.ReplyTo; to != "client" {
		t.Errorf("the reply-to is %q", to)
	}
}

func TestBridgesThatStartTogetherAgreeOnTheKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.source = "competing_consumers = true\nprefetch = 1"
	w.rules = repliesOn
	w.cli("apply", "--yes").expect(0)
	for _, bridge := range []*process{w.cli("run"), w.cli("run")} {
		bridge.awaitLog("msg=bridging", 1)
	}
	const count = 10
	caller := w.callerAt("")
	for range count {
		caller.call("k", "id")
	}
	w.answer(w.takeRequests("server", count)...)
	for range count {
		caller.expect("id")
	}
}

func TestACutoverProvidesForTheRepliesThatItPutsInEffect(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.cli("apply", "--yes").expect(0)
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	w.rules = repliesOn
	w.move("server", "drain")

	caller := w.callerAt(directReplyTo)
	caller.call("k", "id")
	request := w.takeRequests("server", 1)[0]
	w.answer(request)
	caller.expect("id")

	bridge.stop()
	w.answer(request)
	w.readyOff().expect(2, "the reply queue on the target holds 1 message")

	// The key stays with the journal, as part of the way back.
	w.cli("untap", "--force").expect(0)
	w.bridge()
	caller.expect("id")
}

func TestAProvisionedUserAsksAndAnswersButReadsNoOthersReplies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "moved", "moved", nil)
	w.queue("staying", nil)
	w.rules = repliesOn + inMode("moved", "drain")
	w.bridge()
	_, w.targetUser, _ = w.login()
	w.configure(`PATCH /clientUsernames/` + w.targetUser + ` {"enabled":true}`)

	legacy := w.callerAt(directReplyTo)
	legacy.call("moved", "out")
	w.answer(w.takeRequests("moved", 1)...)
	legacy.expect("out")

	native := w.callFromTarget("")
	native.ask("queue://staying", "in")
	w.publish(legacyAnswer(w.nextRequest("staying")))
	native.expect("in")

	_, session := w.nativeSession()
	for _, address := range []string{"queue://" + replyQueue, "topic://#P2P/topicbridge/reply/>"} {
		if _, err := session.NewReceiver(t.Context(), address, nil); err == nil || !strings.Contains(err.Error(), "unauthorized-access") {
			t.Errorf("reading %s gave %v", address, err)
		}
	}
}
