package mapper_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestOnlyAReplyToThatWasChosenOnRabbitMQHasACaller(t *testing.T) {
	topology := topotest.Parse(t, "queue q")
	plan := topotest.Plan(t, topology, mapper.VhostOptions{Replies: true})
	asking := func(replyTo string) *amqpside.Message {
		return &amqpside.Message{Properties: amqpside.Properties{ReplyTo: replyTo}}
	}
	putBack := func(m *topicside.Message) *amqpside.Message {
		out, err := plan.ToLegacyQueue("q", m)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	victim := topicside.Destination{Name: "victim", Queue: true}
	signed := topicside.Destination{Name: plan.ReplyTopic() + "/signature/caller"}
	tooLong := topicside.Destination{Name: signed.Name + strings.Repeat("x", topicside.MaxTopicBytes)}
	crossed := plan.Convert(asking("caller"))
	mapper.AddressCaller(crossed, signed.Name)
	reused := putBack(&topicside.Message{ReplyTo: victim})
	reused.ReplyTo = "caller"

	for _, c := range []struct {
		name    string
		request *amqpside.Message
		caller  string
		replyTo topicside.Destination // if it has no caller
	}{
		{name: "a queue", request: asking("caller"), caller: "caller"},
		{name: "a name that is not text", request: asking("\xff"), caller: "\xff"},
		{name: "none", request: asking("")},
		{name: "the tap", request: asking("topicbridge.tap"), replyTo: topicside.Destination{Name: "topicbridge.tap", Queue: true}},
		{name: "chosen on the target", request: putBack(&topicside.Message{ReplyTo: victim}), replyTo: victim},
		{name: "by the property", request: putBack(&topicside.Message{Properties: map[string]any{"amqp_reply_to": "victim"}})},
		{name: "with a note of the client's own", request: putBack(&topicside.Message{ReplyTo: victim, Properties: map[string]any{"x-topicbridge-reply-to": "x"}}), replyTo: victim},
		{name: "beside an address that is too long", request: putBack(&topicside.Message{ReplyTo: tooLong, Properties: map[string]any{"amqp_reply_to": "victim"}})},
		{name: "beside one that is forged", request: putBack(&topicside.Message{ReplyTo: signed, Properties: map[string]any{"amqp_reply_to": "victim"}}), replyTo: signed},
		{name: "a header of the property's name", request: &amqpside.Message{Headers: amqpside.Table{"amqp_reply_to": "victim"}}},
		{name: "rolled back", request: putBack(crossed), replyTo: signed},
		{name: "headers copied onto a new request", request: reused, caller: "caller"},
	} {
		got := plan.Convert(c.request)
		if caller := plan.Caller(got); caller != c.caller || caller == "" && got.ReplyTo != c.replyTo {
			t.Errorf("%s: the caller is %q, and the reply-to %+v", c.name, caller, got.ReplyTo)
		}
	}
	if got := putBack(plan.Convert(putBack(crossed))).ReplyTo; got != "caller" {
		t.Errorf("a second rollback gives the reply-to %q", got)
	}
	without := topotest.Plan(t, topology, mapper.VhostOptions{})
	if caller := without.Caller(without.Convert(asking("caller"))); caller != "" {
		t.Errorf("without replies, the caller is %q", caller)
	}
}
