package mapper_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func renaming(queue, twin string) mapper.VhostOptions {
	return mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{queue: {Twin: twin}}}
}

func TestAQueueNeverGetsTheNameChosenForAnothersTwin(t *testing.T) {
	both := topotest.Plan(t, topotest.Parse(t, "queue billing; queue q.billing"), renaming("billing", "q.billing"))
	alone := topotest.Plan(t, topotest.Parse(t, "queue q.billing"), mapper.VhostOptions{TwinNames: []string{"q.billing"}})
	if got := both.Queue("billing").Endpoint; got != "q.billing" {
		t.Errorf("billing's twin is %q", got)
	}
	rewritten := both.Queue("q.billing").Endpoint
	if !strings.HasPrefix(rewritten, "q.billing-") || alone.Queue("q.billing").Endpoint != rewritten {
		t.Errorf("q.billing's twin is %q beside billing, and %q without it", rewritten, alone.Queue("q.billing").Endpoint)
	}
}

func TestRepliesAndSendsByNameFollowARenamedTwin(t *testing.T) {
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"a": {Twin: "b"}, "b": {Twin: "c"}}}
	p := topotest.Plan(t, topotest.Parse(t, "queue a; queue b"), options)
	// RabbitMQ's queue c is not in the plan, and its replies must not go to b's twin.
	for queue, twin := range map[string]string{"a": "b", "b": "c", "c": "", "d": "d"} {
		request := p.Convert(&amqpside.Message{Properties: amqpside.Properties{ReplyTo: queue}})
		if request.ReplyTo.Name != twin {
			t.Errorf("the reply-to %q becomes %q, want %q", queue, request.ReplyTo.Name, twin)
		}
	}
	back, err := p.ToRabbitMQ(topicside.Destination{Name: "b", Queue: true}, &topicside.Message{ReplyTo: topicside.Destination{Name: "c", Queue: true}})
	if err != nil || back.RoutingKey != "a" || back.ReplyTo != "b" {
		t.Errorf("got %+v, %v", back, err)
	}
}

func TestThePlannerGivesNoTwinToTwoQueues(t *testing.T) {
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"a": {Twin: "q"}, "b": {Twin: "q"}}}
	_, err := mapper.NewPlan(topotest.Parse(t, "queue a; queue b"), mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}})
	if want := `twin of queue "b" in vhost "/": "q" is also the twin of queue "a"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
