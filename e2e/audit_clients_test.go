//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

// asService returns the world as a client with a connection of that name sees it.
func (w *world) asService(name string) *world {
	w.t.Helper()
	service := *w
	service.connectWith(amqp.Config{Properties: amqp.Table{"connection_name": name, "product": "lib-" + name, "version": "1.2"}})
	return &service
}

func describeClients(c *traffic.Clients) (lines []string) {
	for _, p := range c.Publishes {
		lines = append(lines, fmt.Sprintf("%s (%s) published %d to %q: %v and %d", p.Client.Name, p.Client.Library, p.Messages, p.Exchange, p.Queues, p.Temporary))
	}
	for _, call := range c.Calls {
		lines = append(lines, fmt.Sprintf("%s called %s %d %s %s", call.Caller.Name, call.Queue, call.Requests, call.Style, call.ReplyQueue))
	}
	for _, a := range c.Answers {
		lines = append(lines, fmt.Sprintf("%s answered %s for %s %d %s", a.Server.Name, a.Caller.Name, a.Queue, a.Replies, a.Style))
	}
	return append(lines, c.Gaps...)
}

func TestAuditRecordsWhoCallsWhomAndCutoverWarns(t *testing.T) {
	rabbit.NeedVersion(t, 4, 2) // 3.10 traces no queue for a direct reply
	w := newWorld(t)
	w.exchange("rpc", "direct", nil)
	for _, queue := range []string{"prices", "stock", "tax", "compute"} {
		w.bind("rpc", queue, queue, nil)
	}
	w.queue("shop.answers", nil)
	shop := w.asService("shop")
	p := w.audit("--format", "json")
	server := w.asService("server") // which the audit's first listing lacks

	_, err := shop.channel.Consume("amq.rabbitmq.reply-to", "", true, false, false, false, nil)
	check(t, err)
	private, err := shop.channel.QueueDeclare("", false, false, true, false, nil)
	check(t, err)
	for queue, replyTo := range map[string]string{"prices": "amq.rabbitmq.reply-to", "stock": private.Name, "tax": "shop.answers"} {
		shop.publish(message{"rpc", queue, amqp.Publishing{ReplyTo: replyTo, CorrelationId: "id-secret", Body: []byte("body-secret")}})
		request := w.take(queue)[0]
		server.publish(message{"", request.ReplyTo, amqp.Publishing{CorrelationId: request.CorrelationId}})
	}
	server.publish(text("", "shop.answers", "no reply"))

	// As oslo.messaging does it. The first reply shows which name to look for.
	inBody := "reply_" + strings.Repeat("0f", 16)
	_, err = shop.channel.QueueDeclare(inBody, false, false, false, false, amqp.Table{"x-expires": int32(600_000)})
	check(t, err)
	for range 3 {
		shop.publish(text("rpc", "compute", `{"oslo.message": "{\"password\": \"body-secret\", \"_reply_q\": \"`+inBody+`\"}"}`))
		server.publish(text("", inBody, "done"))
	}
	p.signal(os.Interrupt)
	p.expect(2)

	v := decode[traffic.Report](t, []byte(p.stdout.String())).Vhosts[0]
	want := []string{
		`server (lib-server 1.2) published 7 to "": [{shop.answers 2}] and 5`,
		`shop (lib-shop 1.2) published 6 to "rpc": [{compute 3} {prices 1} {stock 1} {tax 1}] and 0`,
		"shop called compute 2 in-body ",
		"shop called prices 1 direct-reply-to ",
		"shop called stock 1 temporary-queue ",
		"shop called tax 1 named-queue shop.answers",
		"server answered  for  1 in-body",
		"server answered shop for compute 2 in-body",
		"server answered shop for prices 1 direct-reply-to",
		"server answered shop for stock 1 temporary-queue",
		"server answered shop for tax 1 named-queue",
	}
	if got := describeClients(v.Clients); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if user := v.Clients.Publishes[0].Client.User; user == "" || v.Seconds <= 0 || strings.Contains(p.output(), "secret") {
		t.Errorf("want a user, a duration and no secret:\n%s", p.output())
	}

	seen := w.writeFile("traffic.json", p.stdout.String())
	w.cli("verify", "--traffic", seen).expect(2, "FAIL  shop.answers", "got 2 messages by the default exchange")
	const leaving = `
		queue "prices" { mode = "drain" }
		queue "compute" { mode = "drain" }`
	inBodyWarning := `Replies will break: queue "compute" got 2 requests from "shop", with the reply address in the body`
	off := w.with(leaving).cli("cutover", "--dry-run", "--traffic", seen)
	on := w.with("replies = true"+leaving).cli("cutover", "--dry-run", "--traffic", seen)
	blind := w.with(leaving).cli("cutover", "--dry-run")
	off.expect(0, inBodyWarning, `Replies will break: queue "prices" got 1 request from "shop", with direct reply-to. Set replies = true`)
	on.expect(0, inBodyWarning)
	blind.expect(0, "Replies may break", private.Name)
	if strings.Contains(off.output(), `"stock"`) || strings.Count(on.output(), "Replies") != 1 {
		t.Errorf("it warns of a queue that stays, or of replies that are carried:\n%s\n%s", off.output(), on.output())
	}
}

func TestAuditTakesTheBridgeForNoClient(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.queue("both", nil)
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	p := w.audit("--count", "4")
	w.sendNatively("queue://q", native("by name, from the target", nil))
	w.sendNatively("queue://both", native("by name, from the target", nil))
	w.sendNatively("topic://amq.direct/k", native("from the target", nil))
	w.asService("shop").publish(text("", "both", "from RabbitMQ"))
	p.expect(2, "4 messages seen, 1 flag raised", "default-exchange, 1 message:", `lib-shop 1.2): 1 message to the default exchange, reaching "both"`)
	if strings.Count(p.stdout.String(), "reaching") != 1 {
		t.Errorf("want one publisher:\n%s", p.stdout.String())
	}
}
