package access_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func mapUser(t *testing.T, p amqpside.Permission, owner string) ([]access.User, *mapper.VhostPlan) {
	topology := topotest.Parse(t, "topic orders; topic billing; queue orders.new; queue invoices")
	topology.Vhosts[0].Permissions = []amqpside.Permission{p}
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"invoices": {Owner: owner}}}
	plan, err := mapper.NewPlan(topology, mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}})
	if err != nil {
		t.Fatal(err)
	}
	users, _ := access.Map(access.Tenant{Plan: plan.Vhosts[0], Bridge: []string{"bridge"}})
	return users, plan.Vhosts[0]
}

func TestGrants(t *testing.T) {
	for _, c := range []struct{ user, configure, write, read, owner, want string }{
		{"app", "", "", "", "", "[] [] false"},
		{"app", "^$", "^orders$", `^orders\.`, "", "[orders orders/>] [] false"},
		{"app", "^$", "^orders$", `^orders\.`, "accounts", "[orders orders/>] [] true"},
		{"app", "gen", `gen|^amq\.default$`, `^(?!orders$|amq\.[^g])`, "", "[#P2P/QUE/>] [billing billing/>] true"},
		{"bridge", ".*", ".*", ".*", "", ""},
		{"default", ".*", ".*", ".*", "", ""},
	} {
		got := ""
		if users, _ := mapUser(t, amqpside.Permission{User: c.user, Configure: c.configure, Write: c.write, Read: c.read}, c.owner); len(users) > 0 {
			got = fmt.Sprint(users[0].Publish, users[0].Subscribe, users[0].Consume)
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTopicPermissionsNeverGrantMore(t *testing.T) {
	for pattern, expressible := range map[string]bool{`^order\.`: true, `^order\.new$`: true, `^ord`: true, `^order\..*`: true, `.*`: true, `new$`: false, `^order.`: false, `^{username}`: false} {
		users, plan := mapUser(t, amqpside.Permission{User: "app", Write: "^orders$", Topics: []amqpside.TopicPermission{{Exchange: "orders", Write: pattern}}}, "")
		acl, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: users[0].Publish}})
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range []string{"", "order", "order.", "order.new", "order.new.x", "orders.new", "x.order.new", "ord"} {
			granted := len(acl.Route(nil, plan.Exchange("orders").TopicFor(key), nil)) > 0
			if want := expressible && regexp.MustCompile(pattern).MatchString(key); granted != want {
				t.Errorf("%s as %q: key %q granted: %t", pattern, users[0].Publish, key, granted)
			}
		}
	}
}

func TestWhoeverMayAnswerOnRabbitMQMayAnswerOnTheTargetAndNobodyMayListen(t *testing.T) {
	topology := topotest.Parse(t, "topic orders; queue q")
	topology.Vhosts[0].Permissions = []amqpside.Permission{
		{User: "server", Configure: ".*", Write: ".*", Read: ".*"},
		{User: "producer", Write: "^orders$"},
	}
	plan := topotest.Plan(t, topology, mapper.VhostOptions{Replies: true})
	allows := func(topics []string) bool {
		acl, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: topics}})
		if err != nil {
			t.Fatal(err)
		}
		return len(acl.Route(nil, plan.ReplyTopic()+"/signature/caller", nil)) > 0
	}
	users, _ := access.Map(access.Tenant{Plan: plan})
	var got []string
	for _, u := range users {
		got = append(got, fmt.Sprint(u.Name, " ", allows(u.Publish), allows(u.Subscribe)))
	}
	if want := "[server true false producer false false]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
