//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
)

const (
	sharedReplyQueue = "topicbridge.replies"
	forwardingPrefix = "topicbridge.reply."
)

// targetCaller is an application on the target that makes requests.
type targetCaller struct {
	w       *world
	conn    *goamqp.Conn
	sender  *goamqp.Sender
	replies *goamqp.Receiver
	replyTo string
}

// callFromTarget listens for replies at the address, or with "" at a temporary queue.
func (w *world) callFromTarget(address string) *targetCaller {
	w.t.Helper()
	conn, session := w.nativeSession()
	sender, err := session.NewSender(w.t.Context(), "", nil)
	check(w.t, err)
	replies, err := session.NewReceiver(w.t.Context(), address, &goamqp.ReceiverOptions{Credit: 100, DynamicAddress: address == ""})
	check(w.t, err)
	if address == "" {
		address = replies.Address()
	}
	return &targetCaller{w: w, conn: conn, sender: sender, replies: replies, replyTo: address}
}

func (c *targetCaller) ask(to string, id any) {
	c.w.t.Helper()
	properties := &goamqp.MessageProperties{To: &to, ReplyTo: &c.replyTo, CorrelationID: id}
	check(c.w.t, c.sender.Send(c.w.t.Context(), &goamqp.Message{Properties: properties, Data: [][]byte{[]byte("question")}}, nil))
}

// expect fails unless the next reply has that correlation id, of that type.
func (c *targetCaller) expect(id any) *goamqp.Message {
	c.w.t.Helper()
	reply := accept(c.w.t, c.replies, 1)[0]
	if got := reply.Properties.CorrelationID; !reflect.DeepEqual(got, id) || string(reply.GetData()) != "answer" {
		c.w.t.Errorf("%s got %q with the correlation id %#v, want the answer to %#v", c.replyTo, reply.GetData(), got, id)
	}
	return reply
}

// nextRequest takes one message from a RabbitMQ queue.
func (w *world) nextRequest(queue string) (request amqp.Delivery) {
	w.t.Helper()
	eventually(w.t, "a request in "+queue, func() (found bool) {
		var err error
		request, found, err = w.channel.Get(queue, true)
		check(w.t, err)
		return found
	})
	return request
}

// legacyAnswer is what a server on RabbitMQ publishes.
func legacyAnswer(request amqp.Delivery) message {
	return message{"", request.ReplyTo, amqp.Publishing{CorrelationId: request.CorrelationId, Body: []byte("answer")}}
}

func (w *world) forwardingQueues() (names []string) {
	w.t.Helper()
	for _, q := range decode[[]struct{ Name string }](w.t, w.api(http.MethodGet, "queues", "?columns=name", "")) {
		if strings.HasPrefix(q.Name, forwardingPrefix) {
			names = append(names, q.Name)
		}
	}
	return names
}

func (w *world) awaitRepliesToTarget(get func(string) (int, string), outcome string, count int) {
	w.t.Helper()
	w.awaitMetric(get, fmt.Sprintf(`replies_total\{direction="to_target",outcome="%s",vhost="[^"]*"\} %d`, outcome, count))
}

func TestCallersOnTheTargetGetTheirAnswers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "sum", "work", nil)
	w.bind("amq.topic", "sum", "audit", nil)
	w.actWith(mayConfigure, `^(topicbridge\..*|amq\.default|amq\.topic)$`, `^(topicbridge\..*|amq\.topic)$`)
	// Only the tap brings the request to the twin of audit.
	w.rules = "replies = true\nexchange \"amq.topic\" { return = true }\nqueue \"audit\" { subscriptions = [] }"
	get := w.listen()
	bridge := w.bridge()
	const byTopic, byName = "topic://amq.topic/sum", "queue://work"

	temporary := w.callFromTarget("")
	temporary.ask(byTopic, "first")
	request := w.nextRequest("work")
	answer := legacyAnswer(request)
	answer.Expiration, answer.Headers = "600000", amqp.Table{"server": "old"}
	w.publish(answer)
	reply := temporary.expect("first")
	for name := range reply.ApplicationProperties {
		if strings.Contains(name, "death") {
			t.Errorf("the reply has the property %q", name)
		}
	}
	if request.CorrelationId != "first" || reply.ApplicationProperties["server"] != "old" || reply.Header.TTL.Minutes() != 10 {
		t.Errorf("the server saw the id %q, and its reply has %v and a TTL of %s", request.CorrelationId, reply.ApplicationProperties, reply.Header.TTL)
	}
	w.awaitTwin("audit", 1)
	if seen := *w.takeTwin("audit")[0].Properties.ReplyTo; seen != temporary.replyTo {
		t.Errorf("a server on the target sees the reply-to %q, want %q", seen, temporary.replyTo)
	}

	topic, durable := w.callFromTarget("topic://answers/"+strings.Repeat("x", 242)), w.callFromTarget("queue://mine")
	ids := []any{"7", "urn:uuid:00000000-0000-0000-0000-000000000001", uint64(7), goamqp.UUID{1, 2, 3}, []byte("7"), []byte{0xff, 0}}
	for _, caller := range []*targetCaller{temporary, topic, durable} {
		for _, id := range ids {
			caller.ask(byName, id)
			w.publish(legacyAnswer(w.nextRequest("work")))
			caller.expect(id)
		}
	}
	w.awaitRepliesToTarget(get, "delivered", 1+3*len(ids))

	// Replies wait while no bridge runs, and one for a caller that has left holds up no other.
	leaving := w.callFromTarget("")
	leaving.ask(byName, "late")
	late := w.nextRequest("work")
	temporary.ask(byName, "across a restart")
	owed := w.nextRequest("work")
	rights := w.dialTap()
	for _, needed := range forwarding.Permissions() { // as doctor asks
		check(t, rights.Check(t.Context(), needed))
	}
	w.awaitTable(0, `replies 0 waiting for callers on the target, \d+ forwarding queues`)
	bridge.stop()
	check(t, leaving.conn.Close())
	w.publish(legacyAnswer(late), legacyAnswer(owed))
	w.awaitDepth(sharedReplyQueue, 2)
	w.cli("untap").expect(1, sharedReplyQueue+" holds 2 undelivered messages")
	bridge = w.bridge()
	temporary.expect("across a restart")
	w.awaitRepliesToTarget(get, "caller_gone", 1)

	// A caller that has had its answer leaves nothing behind.
	brief := w.callFromTarget("")
	brief.ask(byName, "once")
	request = w.nextRequest("work")
	w.publish(legacyAnswer(request))
	brief.expect("once")
	check(t, brief.conn.Close())
	eventually(t, "the forwarding queue to go", func() bool { return !slices.Contains(w.forwardingQueues(), request.ReplyTo) })
	w.assertNothingParked()

	bridge.stop()
	if strings.Contains(bridge.output(), "GAP") {
		t.Error("the bridge raised a false alarm")
	}
	w.cli("untap").expect(0, "forwarding queues")
	if queues := string(w.api(http.MethodGet, "queues", "?columns=name", "")); strings.Contains(queues, "topicbridge.") || len(w.exchangesNamed("topicbridge.")) > 0 {
		t.Errorf("untap left some of %s, or %v", queues, w.exchangesNamed("topicbridge."))
	}
}

func TestAReplyAddressOnTheTargetLendsNoRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "work", nil)
	w.queue("named", nil)
	w.rules = "replies = true"
	get := w.listen()
	bridge := w.bridge()

	ask := func(replyTo string, properties map[string]any) amqp.Delivery {
		m := native("question", properties)
		m.Properties = &goamqp.MessageProperties{}
		if replyTo != "" {
			m.Properties.ReplyTo = &replyTo
		}
		w.sendNatively("queue://work", m)
		return w.nextRequest("work")
	}
	for _, replyTo := range []string{
		"queue://topicbridge.return", "queue://topicbridge.tap", "topic://#P2P/QUE/topicbridge.return", "topic://amq.topic/loop", "topic://#SEMP/broker/ADMIN",
	} {
		if got := ask(replyTo, nil).ReplyTo; got != "" {
			t.Errorf("the reply-to %s became %q", replyTo, got)
		}
	}
	if got := ask("", map[string]any{"amqp_reply_to": tapQueue}).ReplyTo; got != "" {
		t.Errorf("amqp_reply_to became %q", got)
	}
	if got := ask("topic://#P2P/QUE/named", nil).ReplyTo; got != "named" {
		t.Errorf("a twin's own topic became %q, not its queue", got)
	}
	bridge.awaitLog("without its reply address", 1)

	// A client of RabbitMQ copies all that a genuine reply has, and sends it to the shared queue itself.
	caller := w.callFromTarget("")
	caller.ask("queue://work", "genuine")
	request := w.nextRequest("work")
	forged := legacyAnswer(request)
	forged.key, forged.CorrelationId = sharedReplyQueue, "forged"
	forged.Headers = amqp.Table{"x-death": []any{amqp.Table{"queue": request.ReplyTo, "reason": "expired", "routing-keys": []any{request.ReplyTo}}}}
	w.publish(forged)
	w.awaitRepliesToTarget(get, "forged", 1)
	w.publish(legacyAnswer(request))
	caller.expect("genuine")

	// Dead letters with no way on would be dropped in silence.
	check(t, w.channel.ExchangeDelete(sharedReplyQueue, false, false))
	bridge.awaitLog("GAP: the exchange or binding for replies", 1)
	eventually(t, "the binding", func() bool {
		return strings.Contains(string(w.api(http.MethodGet, "queues", "/"+sharedReplyQueue+"/bindings", "")), `"source":"`+sharedReplyQueue)
	})
	// The forwarding queues' own arguments beat these, and the vhost's default type.
	w.policy("elsewhere", `\.reply\.e`, 1, `{"dead-letter-exchange":"amq.fanout","dead-letter-routing-key":"k","message-ttl":60000,"max-length":1,"overflow":"reject-publish"}`)
	w.policy("astray", `\.reply\.q`, 1, `{"dead-letter-exchange":"amq.fanout","dead-letter-routing-key":"k","message-ttl":60000,"dead-letter-strategy":"at-most-once"}`)
	w.api(http.MethodPut, "vhosts", "", `{"default_queue_type":"quorum"}`)
	for _, another := range []*targetCaller{w.callFromTarget(""), w.callFromTarget("queue://mine")} {
		another.ask("queue://work", "under a policy")
		request = w.nextRequest("work")
		w.publish(legacyAnswer(request), legacyAnswer(request))
		another.expect("under a policy")
		another.expect("under a policy")
	}
	w.policy("lossy", `\.reply\.q`, 2, `{"overflow":"drop-head"}`)
	bridge.awaitLog(`would set overflow on `+forwardingPrefix, 1)
	w.api(http.MethodDelete, "policies", "/lossy", "")
	w.policy("brief", `\.reply\.`, 2, `{"expires":600000}`)
	bridge.awaitLog(`would set expires on `+forwardingPrefix, 1)
}

func TestAForwardingQueueStaysForAsLongAsItIsRenewed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	conn := w.dialTap()
	check(t, conn.DeclareReplies(t.Context()))
	declare := func(queue string, replicated bool) {
		check(t, conn.DeclareForwarding(t.Context(), tap.Forwarding{Queue: queue, Key: "k", Lease: 10 * time.Second, Replicated: replicated}))
	}
	declare("classic", false)
	declare("renewed", true)
	declare("redeclared", true)
	declare("neglected", true)

	// A renewal may catch one of these replies, and must let it go on.
	const batch = 20
	sent := 0
	eventually(t, "the neglected queue to go", func() bool {
		pending := w.offer(numbered("", "renewed", sent, batch)...)
		check(t, conn.RenewForwarding(t.Context(), "renewed"))
		check(t, conn.RenewForwarding(t.Context(), "classic"))
		declare("redeclared", true)
		sent += len(pending.confirmed())
		return w.depth("neglected") < 0
	})
	w.awaitDepth(sharedReplyQueue, sent)
	for _, queue := range []string{"classic", "renewed", "redeclared"} {
		check(t, conn.RenewForwarding(t.Context(), queue))
	}
}

func TestACallerOnTheTargetThatTakesNothingHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("work", nil)
	w.source, w.rules = "prefetch = 4\ncompeting_consumers = true", "replies = true"
	w.bridge()
	w.with("replies = true").bridge() // it must leave every reply to the first
	w.semp(http.MethodPost, "/config/msgVpns/default/queues", `{"queueName":"slow","ingressEnabled":true,"egressEnabled":true,"permission":"consume"}`)
	w.fillTwin("slow")
	other := w.callFromTarget("")
	slow := *other
	slow.replyTo = "queue://slow"

	// Half the prefetch may wait for another attempt. The rest is parked.
	const replies = 6
	slow.ask("queue://work", "refused")
	w.publish(slices.Repeat([]message{legacyAnswer(w.nextRequest("work"))}, replies)...)
	other.ask("queue://work", "passing")
	w.publish(legacyAnswer(w.nextRequest("work")))
	other.expect("passing")
	eventually(t, "parked replies", func() bool { return w.depth(parkedQueue) >= replies-2 })

	w.enlargeTwin("slow")
	eventually(t, "the replies", func() bool {
		w.cli("parked", "replay").exitCode()
		return w.twinDepth("slow") == 1+replies
	})
	w.assertNothingParked()

	// The twin has no use for its copies of the requests.
	w.assertAttribute(twinPath("work"), "maxTtl", "10")
}

func TestARequestThatIsPutBackOrReplayedIsStillAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("work", nil)
	w.rules = "replies = true\n"
	w.with(w.rules + inMode("work", "drain")).bridge()

	first := w.callFromTarget("")
	first.ask("queue://work", uint64(1))
	w.move("work", "mirror")
	w.publish(legacyAnswer(w.nextRequest("work")))
	first.expect(uint64(1))

	// With no room for its forwarding queue, a request is parked.
	w.api(http.MethodPut, "vhost-limits", "/max-queues", `{"value":1}`)
	second := w.callFromTarget("topic://answers/second")
	second.ask("queue://work", uint64(2))
	w.awaitDepth(parkedQueue, 1)
	w.cli("parked", "list").expect(0, "no way back")
	w.api(http.MethodDelete, "vhost-limits", "/max-queues", "")
	w.cli("parked", "replay").expect(0)
	w.publish(legacyAnswer(w.nextRequest("work")))
	second.expect(uint64(2))
}

func TestARequestThatAServerPassesOnIsAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("old", nil)
	w.bind("amq.direct", "new", "new", nil)
	w.rules = "replies = true\n" + inMode("new", "drain")
	w.bridge()

	// Each server passes on the reply-to and the correlation id, and nothing else.
	onRabbitMQ := w.callerAt(directReplyTo)
	onRabbitMQ.call("new", "there and back")
	first := w.takeRequests("new", 1)[0].Properties
	w.sendNatively("queue://old", &goamqp.Message{Properties: &goamqp.MessageProperties{ReplyTo: first.ReplyTo, CorrelationID: first.CorrelationID}, Value: "question"})
	w.publish(legacyAnswer(w.nextRequest("old")))
	onRabbitMQ.expect("there and back")

	onTarget := w.callFromTarget("")
	onTarget.ask("queue://old", "back and there")
	second := w.nextRequest("old")
	w.publish(message{"", "new", amqp.Publishing{ReplyTo: second.ReplyTo, CorrelationId: second.CorrelationId}})
	third := w.takeRequests("new", 1)[0].Properties
	w.sendNatively(*third.ReplyTo, &goamqp.Message{Properties: &goamqp.MessageProperties{CorrelationID: third.CorrelationID}, Value: "answer"})
	onTarget.expect("back and there")
}
